//! Looks up a host's name safely in a program that is linked statically with glibc.
//!
//! There `getaddrinfo` loads the system's name modules, such as those for mDNS and systemd. They were built for the
//! system's glibc, and can crash a program that carries another version. So the system's own `getent` looks instead.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::process::Command;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::platform;

const TIME_LIMIT: Duration = Duration::from_secs(15);
/// `getent`'s exit status for a name that it did not find.
const NOT_FOUND: i32 = 2;

#[derive(Debug, Default)]
pub struct SystemResolver(DefaultResolver);

impl Resolver for SystemResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let place = uri.scheme().zip(uri.authority());
        let place = place.and_then(|(scheme, authority)| DefaultResolver::host_and_port(scheme, authority));
        let named =
            place.as_deref().filter(|place| cfg!(static_glibc) && place.parse::<SocketAddr>().is_err());
        let found = named.and_then(|place| {
            let (name, port) = place.rsplit_once(':')?;
            Some((look_up(name)?, port.parse().ok()?))
        });
        let Some((addresses, port)) = found else { return self.0.resolve(uri, config, timeout) };
        let mut resolved = self.empty();
        for address in addresses {
            // The list has a fixed capacity. Further addresses are not needed, and are dropped.
            let _ = resolved.try_push(SocketAddr::new(address, port));
        }
        if resolved.is_empty() { Err(ureq::Error::HostNotFound) } else { Ok(resolved) }
    }
}

/// `None` where `getent` does not work. Such a system has no name modules either.
fn look_up(name: &str) -> Option<Vec<IpAddr>> {
    // `getent` leaves out `::1` on a network without IPv6, though a local server may listen only there.
    if name.eq_ignore_ascii_case("localhost") {
        let loopbacks = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
        return Some(
            loopbacks.into_iter().filter(|address| UdpSocket::bind((*address, 0)).is_ok()).collect(),
        );
    }
    let mut getent = Command::new(platform::find_program("getent").unwrap_or("/usr/bin/getent".into()));
    let finished = match platform::run_with_deadline(getent.args(["ahosts", "--", name]), &[], TIME_LIMIT) {
        Err(error) if error.kind() == std::io::ErrorKind::TimedOut => return Some(Vec::new()),
        finished => finished.ok()?,
    };
    let listed = String::from_utf8_lossy(&finished.stdout);
    let mut addresses: Vec<_> =
        listed.lines().filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect();
    addresses.dedup();
    (!addresses.is_empty() || finished.status.code() == Some(NOT_FOUND)).then_some(addresses)
}

#[cfg(all(test, static_glibc))]
#[test]
fn localhost_is_each_loopback_address_that_the_machine_has() {
    let found = look_up("localhost").unwrap();
    assert_eq!(found[0], Ipv4Addr::LOCALHOST);
    assert_eq!(found.contains(&Ipv6Addr::LOCALHOST.into()), std::net::TcpListener::bind("[::1]:0").is_ok());
}
