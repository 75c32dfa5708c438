//! The `api` writer against endpoints and networks as they are. Every server and proxy here is a mock on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;

use super::endpoint::{Endpoint, openai, read_request, respond};
use super::{errors, eventually, home_with_small_leaves, work, writers};
use crate::harness::{Home, Outcome, finish};

/// One span is due.
fn home_with_endpoint() -> (Home, Endpoint) {
    let home = home_with_small_leaves();
    work(&home.chat("s"), 0..2);
    home.json(&["import", "../.claude"]);
    let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
    (home, endpoint)
}

fn summarize(home: &Home, variables: &[(&str, &str)]) -> Outcome {
    finish(home.command(&["summarize", "--yes"]).envs(variables.iter().copied()), b"")
}

/// Hands each connection to `serve`, and returns the address and what `serve` makes of them.
fn listen(serve: impl Fn(TcpStream) -> Option<String> + Send + 'static) -> (String, Receiver<String>) {
    let (listener, (sender, seen)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        listener.incoming().flatten().filter_map(serve).try_for_each(|line| sender.send(line))
    });
    (address, seen)
}

fn answer_once(stream: impl Read + Write) -> Option<()> {
    let mut reader = BufReader::new(stream);
    read_request(&mut reader)?;
    respond(reader.get_mut(), &openai("Done.", "stop"));
    Some(())
}

#[test]
fn a_refused_span_is_remembered_and_stops_nothing_else() {
    let too_long = json!({"error": {"message": "Invalid.", "code": "context_length_exceeded"}});
    for refusal in [openai("", "content_filter"), ("400 Bad", too_long), ("413 Large", json!("nginx"))] {
        let home = home_with_small_leaves();
        let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
        endpoint.answer_to("Request number 0.", refusal);
        let chat = home.chat("s");
        work(&chat, 0..3);
        eventually(|| chat.stop().is_null() && writers(&home, "s") == ["digest", "api", "digest"]);
        work(&chat, 3..4);
        eventually(|| chat.stop().is_null() && writers(&home, "s") == ["digest", "api", "api", "digest"]);
        assert!(endpoint.count() == 3 && !errors(&home).is_empty());

        // Asked for, it is tried once more. Another model starts afresh.
        summarize(&home, &[]).error();
        assert!(summarize(&home, &[]).error().contains("refused") && endpoint.count() == 4);
        home.set("summary.model", "other");
        summarize(&home, &[]).error();
        assert_eq!(endpoint.count(), 5);
    }
}

#[test]
fn a_local_server_gets_a_limit_that_it_knows_and_a_cut_prompt_is_no_summary() {
    let home = Home::new();
    let chat = home.chat("s");
    for _ in 0..2 {
        chat.user(&"Please mend the parser today. ".repeat(500));
        chat.assistant("I will.");
    }
    home.json(&["import", "../.claude"]);
    let (status, mut cut) = openai("Half of it.", "stop");
    cut["usage"]["prompt_tokens"] = 2048.into();
    let endpoint = Endpoint::start(&home, "openai", (status, cut));
    assert!(summarize(&home, &[]).error().contains("read only 2,048 tokens"));
    assert!(!writers(&home, "s").contains(&"api".to_owned()));

    endpoint.answer(openai("Thinking aloud.</think>\nAll of it.", "eos"));
    endpoint.answer_to(
        "\"max_tokens\"",
        ("400 Bad", json!({"error": {"message": "'max_tokens' is not supported"}})),
    );
    summarize(&home, &[]).ok();
    assert_eq!(home.json(&["outline", "s"])["nodes"][0]["text"], "All of it.");
    let requests = endpoint.requests.lock().unwrap();
    assert_eq!(requests[0].1["max_tokens"], 4096);
    assert_eq!(requests.last().unwrap().1["max_completion_tokens"], 4096);
}

#[test]
fn a_wrong_address_is_shown_without_its_query() {
    let (home, endpoint) = home_with_endpoint();
    let base = home.run(&["config", "get", "summary.api.url"]).ok().trim().to_owned();
    home.set("summary.api.url", &format!("{base}?tenant=heron"));
    endpoint.answer(("404 Gone", json!([{"error": {"message": "no such route"}}])));
    let said = summarize(&home, &[]).error();
    assert!(
        said.contains(&format!("{base}chat/completions"))
            && said.contains("no such route")
            && !said.contains("heron"),
        "{said}"
    );
    assert!(endpoint.requests.lock().unwrap()[0].0.starts_with("post /v1/chat/completions?tenant=heron "));
}

#[test]
fn a_request_goes_through_the_proxy_for_its_scheme() {
    let (tunnel, tunnelled) = listen(|stream| {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        reader.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        answer_once(reader.into_inner()).map(|()| head[0].clone())
    });
    let (socks, relayed) = listen(|mut stream| {
        let read = |stream: &mut TcpStream, count: usize| {
            let mut bytes = vec![0; count];
            stream.read_exact(&mut bytes).ok().map(|()| bytes)
        };
        let methods = read(&mut stream, 2)?[1];
        read(&mut stream, methods.into())?;
        stream.write_all(&[5, 0]).ok()?;
        let length = usize::from(read(&mut stream, 5)?[4]);
        let target = read(&mut stream, length + 2)?;
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).ok()?;
        answer_once(stream).map(|()| String::from_utf8_lossy(&target[..length]).into_owned())
    });
    let (tunnel, socks) = (format!("http://{tunnel}"), format!("socks5h://{socks}"));
    let through = |variables: &[(&str, &str)]| {
        let (home, _) = home_with_endpoint();
        // The name does not exist. Only the proxies, which answer for themselves, are ever told of it.
        home.set("summary.api.url", "http://endpoint.invalid/v1");
        summarize(&home, variables)
    };
    through(&[("https_proxy", &socks), ("http_proxy", &tunnel)]).ok();
    assert!(tunnelled.recv().unwrap().contains("endpoint.invalid"));
    through(&[("https_proxy", &tunnel), ("all_proxy", &socks)]).ok();
    assert_eq!(relayed.recv().unwrap(), "endpoint.invalid");
    assert!(through(&[("ALL_PROXY", "gopher://127.0.0.1")]).error().contains("nothing was sent"));

    let (home, endpoint) = home_with_endpoint();
    summarize(&home, &[("all_proxy", &tunnel)]).ok();
    assert!(endpoint.count() == 1 && tunnelled.try_recv().is_err(), "loopback goes direct");
}

#[test]
fn a_certificate_is_trusted_only_if_the_system_trusts_its_authority() {
    let certificate = CertificateDer::from(&include_bytes!("tls/server.der")[..]);
    let key = PrivateKeyDer::Pkcs8(include_bytes!("tls/server-key.der")[..].into());
    #[expect(deprecated, reason = "it is the provider that the program uses")]
    let builder =
        rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(builder.with_single_cert(vec![certificate], key).unwrap());
    let (address, _served) = listen(move |stream| {
        let connection = rustls::ServerConnection::new(config.clone()).ok()?;
        answer_once(rustls::StreamOwned::new(connection, stream)).map(|()| String::new())
    });
    let (home, _) = home_with_endpoint();
    home.set("summary.api.url", &format!("https://{address}/v1"));
    assert!(summarize(&home, &[]).error().contains("certificate"));
    assert!(summarize(&home, &[("SSL_CERT_FILE", "missing.pem")]).error().contains("SSL_CERT_FILE"));
    let authority = home.write("../authority.pem", include_bytes!("tls/authority.pem"));
    summarize(&home, &[("SSL_CERT_FILE", authority.to_str().unwrap())]).ok();
}

#[test]
fn a_span_that_fails_in_unknown_words_is_skipped_once_others_succeed() {
    let home = home_with_small_leaves();
    work(&home.chat("s"), 0..3);
    home.json(&["import", "../.claude"]);
    let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
    endpoint
        .answer_to("Request number 0.", ("400 Bad", json!({"error": {"message": "Content Exists Risk"}})));
    // At first it may be the endpoint that is broken, so nothing more is sent.
    summarize(&home, &[]).error();
    assert_eq!(endpoint.count(), 1);
    summarize(&home, &[]);
    assert_eq!(writers(&home, "s"), ["digest", "api", "digest"]);

    // The background writer is not paused, and passes over that span.
    let chat = home.chat("s");
    work(&chat, 3..4);
    eventually(|| chat.stop().is_null() && writers(&home, "s") == ["digest", "api", "api", "digest"]);
    assert_eq!(endpoint.count(), 4);
}

#[test]
fn an_endpoint_is_found_by_its_name() {
    let (home, _) = home_with_endpoint();
    let (address, _seen) = listen(|stream| answer_once(stream).map(|()| String::new()));
    home.set("summary.api.url", &format!("http://{}/v1", address.replace("127.0.0.1", "localhost")));
    summarize(&home, &[]).ok();
    assert_eq!(writers(&home, "s"), ["api", "digest"]);
}

#[test]
fn a_span_that_was_refused_twice_can_be_asked_for_again_later() {
    let (home, endpoint) = home_with_endpoint();
    endpoint.answer(("400 Bad", json!({"error": "the request exceeds the available context size"})));
    (0..2).for_each(|_| drop(summarize(&home, &[]).error()));
    endpoint.answer(openai("Done.", "stop"));
    assert!(summarize(&home, &[]).error().contains("in an hour"));

    let skips = home.data.join("state/skips").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut spans: serde_json::Map<_, _> = serde_json::from_slice(&std::fs::read(&skips).unwrap()).unwrap();
    spans.values_mut().for_each(|failures| failures["last"] = "2020-01-01T00:00:00Z".into());
    home.write(skips, json!(spans).to_string());
    summarize(&home, &[]).ok();
}

#[test]
fn a_span_that_alone_gets_an_odd_answer_does_not_hold_up_the_others() {
    let blocked = json!({"choices": [], "promptFeedback": {"blockReason": "OTHER"}});
    for odd in [("200 OK", blocked), ("406 No", json!({"Message": "not this"})), openai("", "tool_calls")] {
        let home = home_with_small_leaves();
        work(&home.chat("s"), 0..3);
        home.json(&["import", "../.claude"]);
        let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
        let gives_reason = odd.0 != "200 OK";
        endpoint.answer_to("Request number 0.", odd);
        assert_eq!(summarize(&home, &[]).error().contains("not this"), gives_reason);
        summarize(&home, &[]).error();
        assert_eq!(writers(&home, "s"), ["digest", "api", "digest"]);
    }
}
