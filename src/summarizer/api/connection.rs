//! Builds the HTTP client. It uses the proxy that the environment names, and trusts the system's certificates.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::transport::DefaultConnector;
use ureq::{Proxy, ProxyProtocol};

use super::resolver::SystemResolver;

const TIME_LIMIT: Duration = Duration::from_secs(90);
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

pub fn agent(url: &str) -> Result<ureq::Agent> {
    let uri: Uri = url.parse().context("`summary.api.url` is not a valid address")?;
    let proxy =
        proxy_for(&uri, |name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))?;
    let uses_tls = uri.scheme_str() == Some("https")
        || proxy.as_ref().is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
    #[expect(deprecated, reason = "the other provider, aws-lc, adds minutes to every build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let roots = if uses_tls { trusted_roots()? } else { RootCerts::WebPki };
    let config = ureq::Agent::config_builder()
        .tls_config(
            TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots).build(),
        )
        .proxy(proxy)
        // A redirect would carry the conversation to an address that the user did not choose.
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_LIMIT))
        .timeout_global(Some(TIME_LIMIT))
        .user_agent(concat!("summa/", env!("CARGO_PKG_VERSION")));
    Ok(ureq::Agent::with_parts(config.build(), DefaultConnector::new(), SystemResolver::default()))
}

/// The root certificates in `SSL_CERT_FILE` and `SSL_CERT_DIR`, else the system's, else Mozilla's if it has none.
fn trusted_roots() -> Result<RootCerts> {
    let found = rustls_native_certs::load_native_certs();
    if !found.certs.is_empty() {
        return Ok(found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into());
    }
    match ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .into_iter()
        .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    {
        Some(name) => bail!("no certificate can be read from where {name} points"),
        None => Ok(RootCerts::WebPki),
    }
}

/// A proxy that is set and cannot be used is an error, since going direct would bypass the user's choice.
fn proxy_for(uri: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let set = |name: &str| {
        let mut spellings = [name.to_owned(), name.to_uppercase()].into_iter();
        spellings.find_map(|name| Some((variable(&name).filter(|value| !value.trim().is_empty())?, name)))
    };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.').to_lowercase();
    let (scheme, usual_port) = if uri.scheme_str() == Some("https") { ("https", 443) } else { ("http", 80) };
    let port = uri.port_u16().unwrap_or(usual_port);
    let is_loopback = host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback());
    let is_exempt = set("no_proxy")
        .is_some_and(|(list, _)| list.split([',', ' ']).any(|entry| covers(entry, &host, port)));
    let chosen =
        set(&format!("{scheme}_proxy")).or_else(|| set("all_proxy")).filter(|_| !is_loopback && !is_exempt);
    // The value may hold a password, so only the variable is named.
    let parse = |(value, name): (String, String)| {
        Proxy::new(value.trim())
            .ok()
            .with_context(|| format!("{name} is not an HTTP or SOCKS proxy's address, so nothing was sent"))
    };
    chosen.map(parse).transpose()
}

/// Whether an entry of `NO_PROXY` names the host: `*`, a domain with its subdomains, an address or a range.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    let entry = entry.trim().to_lowercase();
    let entry = entry.strip_suffix(&format!(":{port}")).unwrap_or(&entry).trim_matches(['[', ']']);
    let Ok(address) = host.parse::<IpAddr>() else {
        let domain = entry.trim_start_matches('*').trim_matches('.');
        return entry == "*" || (!domain.is_empty() && format!(".{host}").ends_with(&format!(".{domain}")));
    };
    let (network, length) = entry.split_once('/').unwrap_or((entry, "128"));
    let shared_bits = match (address, network.parse()) {
        (IpAddr::V4(one), Ok(IpAddr::V4(other))) => {
            (u128::from(one.to_bits() ^ other.to_bits()) << 96).leading_zeros()
        }
        (IpAddr::V6(one), Ok(IpAddr::V6(other))) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        _ => return entry == "*",
    };
    length.parse().is_ok_and(|length: u32| shared_bits >= length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The chosen proxy's host. Nothing is connected to.
    fn chosen(url: &str, variables: &[(&str, &str)]) -> Result<Option<String>> {
        let variable =
            |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| (*value).to_owned());
        Ok(proxy_for(&url.parse()?, variable)?.map(|proxy| proxy.host().to_owned()))
    }

    #[test]
    fn each_scheme_has_its_own_proxy_before_the_general_one() {
        let all = [("HTTPS_PROXY", "http://secure"), ("http_proxy", ""), ("all_proxy", "socks5h://general")];
        assert_eq!(chosen("https://a.test", &all).unwrap().unwrap(), "secure");
        assert_eq!(chosen("http://a.test", &all).unwrap().unwrap(), "general");
        assert_eq!(chosen("http://a.test", &all[..2]).unwrap(), None);
        let error = chosen("http://a.test", &[("ALL_PROXY", "ftp://me:secret@p")]).unwrap_err().to_string();
        assert!(error.contains("ALL_PROXY") && !error.contains("secret"), "{error}");
    }

    #[test]
    fn only_loopback_and_exempt_hosts_go_direct() {
        let variables = [
            ("all_proxy", "p:1"),
            ("NO_PROXY", "corp.test, .lab.test,one.test:8080,192.0.2.0/25,192.0.2.200"),
        ];
        for direct in [
            "localhost:1",
            "[::1]",
            "127.0.0.2",
            "corp.test",
            "a.CORP.test",
            "lab.test",
            "one.test:8080",
            "192.0.2.9",
            "192.0.2.200",
        ] {
            assert_eq!(chosen(&format!("http://{direct}"), &variables).unwrap(), None, "{direct}");
        }
        for proxied in ["notcorp.test", "one.test", "192.0.2.201", "localhost.a.test"] {
            assert!(chosen(&format!("http://{proxied}"), &variables).unwrap().is_some(), "{proxied}");
        }
    }
}
