//! Chooses a proxy from the environment as Go does, and so as kubectl and Karmada do.
//!
//! kube's own choice covers only kubeconfig files, sends loopback through the proxy, and lets `NO_PROXY` overrule a
//! `proxy-url`.

use std::net::IpAddr;

use http::{Uri, uri::Authority};
use hyper_util::client::proxy::matcher::Matcher;

/// The proxy for `server`, given a way to read environment variables.
pub(crate) fn from_environment(server: &Uri, read: impl Fn(&str) -> Option<String>) -> Option<Uri> {
    let variable = |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&read).find(|it| !it.is_empty());
    let (name, usual_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let (proxy, exceptions) = (variable(name)?, variable("NO_PROXY").unwrap_or_default());
    let port = server.port_u16().unwrap_or(usual_port);
    let exceptions: Vec<_> = exceptions.split(',').filter_map(|entry| exception_on_port(entry.trim(), port)).collect();
    if is_loopback(server.host()?) || exceptions.iter().any(|entry| entry == "*") {
        return None;
    }
    Matcher::builder().all(&proxy).no(exceptions.join(",")).build().intercept(server)?;
    if proxy.contains("://") { proxy } else { format!("http://{proxy}") }.parse().ok()
}

/// An entry of `NO_PROXY` without the port and the leading `*.`, which `Matcher` does not know; `None` for another port.
fn exception_on_port(entry: &str, port: u16) -> Option<String> {
    let entry = entry.strip_prefix("*.").unwrap_or(entry);
    match entry.parse::<Authority>().ok().filter(|authority| authority.port().is_some()) {
        Some(authority) => (authority.port_u16() == Some(port)).then(|| unbracketed(authority.host()).to_owned()),
        None => Some(entry.to_owned()),
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || unbracketed(host).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, environment: &[(&str, &str)]) -> Option<String> {
        let read = |name: &str| environment.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
        from_environment(&server.parse().unwrap(), read).map(|proxy| proxy.to_string())
    }

    #[test]
    fn the_variable_follows_the_servers_scheme() {
        let environment = [("HTTPS_PROXY", ""), ("https_proxy", "me:word@proxy.test:3128"), ("ALL_PROXY", "all.test")];
        assert_eq!(chosen("https://api.test", &environment).unwrap(), "http://me:word@proxy.test:3128/");
        assert_eq!(chosen("http://api.test", &environment), None);
        assert_eq!(chosen("http://api.test", &[("HTTP_PROXY", "socks5://s.test:1")]).unwrap(), "socks5://s.test:1/");
    }

    #[test]
    fn loopback_and_exceptions_are_reached_directly() {
        for (server, exceptions, is_direct) in [
            ("api.corp.test:6443", "", false),
            ("api.corp.test:6443", "other.test, corp.test,", true),
            ("api.corp.test:6443", ".corp.test", true),
            ("api.corp.test:6443", "*.corp.test", true),
            ("api.corp.test:6443", "orp.test", false),
            ("api.corp.test:6443", "api.corp.test:6443", true),
            ("api.corp.test:6443", "api.corp.test:443", false),
            ("api.corp.test", "api.corp.test:443", true),
            ("10.1.2.3:6443", "10.0.0.0/8", true),
            ("10.1.2.3:6443", "10.0.0.0/16", false),
            ("10.1.2.3:6443", "10.1.2.3:6443", true),
            ("10.1.2.3:6443", "a.test,*", true),
            ("[fd00::1]:6443", "fd00::1", true),
            ("[fd00::1]:6443", "fd00::/8", true),
            ("[fd00::1]:6443", "[fd00::1]:6443", true),
            ("127.0.0.1:6443", "", true),
            ("[::1]:6443", "", true),
            ("localhost:6443", "", true),
        ] {
            let proxy =
                chosen(&format!("https://{server}"), &[("HTTPS_PROXY", "proxy.test"), ("no_proxy", exceptions)]);
            assert_eq!(proxy.is_none(), is_direct, "{server} with {exceptions:?}");
        }
    }
}
