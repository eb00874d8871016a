//! Rewrites the generated headers.

fn main() -> std::io::Result<()> {
    enet_abi::headers().into_iter().try_for_each(|(path, text)| std::fs::write(path, text))
}
