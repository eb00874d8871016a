//! Host names to addresses.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv6Addr, SocketAddr, ToSocketAddrs};

/// The addresses of `target`, at least one, in the system's order of preference.
///
/// `target` is a name or an IP address with a port: `localhost:7777`, `192.0.2.1:7777` or `[::1]:7777`.
/// Spaces around either part are ignored. For a name, this blocks while the system's resolver works.
///
/// # Errors
///
/// [`ErrorKind::InvalidInput`] if `target` has another form, or else the resolver's error. The message quotes
/// `target` and names the cause.
pub fn lookup(target: &str) -> io::Result<Vec<SocketAddr>> {
    resolve(target.trim())
        .map_err(|cause| io::Error::new(cause.kind(), format!("cannot look up {target:?}: {cause}")))
}

fn resolve(target: &str) -> io::Result<Vec<SocketAddr>> {
    let (host, port) = split(target).map_err(|cause| io::Error::new(ErrorKind::InvalidInput, cause))?;
    let addresses: Vec<_> = (host, port).to_socket_addrs()?.collect();
    if addresses.is_empty() {
        return Err(io::Error::new(ErrorKind::NotFound, "the name has no address"));
    }
    Ok(addresses)
}

fn split(target: &str) -> Result<(&str, u16), &'static str> {
    if target.parse::<Ipv6Addr>().is_ok() {
        return Err("an IPv6 address needs brackets and a port, as in [::1]:7777");
    }
    let (host, port) = target
        .rsplit_once(':')
        .filter(|(_, port)| !port.ends_with(']'))
        .ok_or("the port is missing, as in localhost:7777")?;
    let port = port.trim().parse().map_err(|_| "the port is not a number from 0 to 65535")?;
    let host = host.trim();
    let host = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map_or(host, str::trim);
    if host.is_empty() {
        return Err("the host is missing, as in localhost:7777");
    }
    // The resolver would take `1.2.3` for 1.2.0.3, and a leading zero for octal.
    if host.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit()) && host.parse::<IpAddr>().is_err() {
        return Err("an IPv4 address is four numbers from 0 to 255, without leading zeros");
    }
    Ok((host, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_type_them() {
        for (typed, meant) in [
            ("127.0.0.1:80", "127.0.0.1:80"),
            (" 127.0.0.1 : 80\n", "127.0.0.1:80"),
            ("[::1]:7777", "[::1]:7777"),
            ("[ FE80::A ] :1", "[fe80::a]:1"),
        ] {
            assert_eq!(lookup(typed).unwrap(), [meant.parse().unwrap()]);
        }
    }

    #[test]
    fn a_name_is_resolved_in_any_case() {
        let addresses = lookup(" LocalHost:7777 ").unwrap();
        assert!(addresses.iter().all(|address| address.ip().is_loopback() && address.port() == 7777));
    }

    #[test]
    fn errors_name_the_cause() {
        for (typed, cause) in [
            ("", "port is missing"),
            ("localhost", "port is missing"),
            ("[::1]", "port is missing"),
            ("::1", "needs brackets"),
            ("localhost:65536", "not a number"),
            ("localhost:", "not a number"),
            (" :7777", "host is missing"),
            ("127.0.1:7777", "four numbers"),
            ("127.0.0.010:7777", "leading zeros"),
        ] {
            let error = lookup(typed).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
