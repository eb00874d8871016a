//! The checked-in headers are what the source says.

#[test]
fn generated_headers_are_fresh() {
    for (path, generated) in enet_abi::headers() {
        let checked_in = std::fs::read_to_string(&path).unwrap();
        assert!(checked_in == generated, "{} is stale: run `make header`", path.display());
    }
}
