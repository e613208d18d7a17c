//! TLS against a server on loopback. Its certificate is for `localhost`, from an authority that
//! exists only for these tests and whose key was not kept.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::project::Project;

/// Answers the lines up to a blank one as HTTP would, with a redirect to plain HTTP for `/down`.
fn answer(mut tcp: TcpStream, config: Arc<ServerConfig>) -> io::Result<()> {
    let mut first = [0];
    tcp.peek(&mut first)?;
    if first == *b"S" {
        BufReader::new(&tcp).read_line(&mut String::new())?;
        tcp.write_all(b"go ahead\n")?;
    }
    let port = tcp.local_addr()?.port();
    let mut tls = StreamOwned::new(ServerConnection::new(config).unwrap(), tcp);
    let lines = BufReader::new(&mut tls)
        .lines()
        .take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let request: String = lines.collect::<io::Result<_>>()?;
    let status = if request.contains("/down") { 302 } else { 200 };
    write!(
        tls,
        "HTTP/1.1 {status} OK\r\nlocation: http://localhost:{port}/\r\nconnection: close\r\n"
    )?;
    write!(tls, "content-length: 6\r\n\r\nsecret")?;
    tls.flush()
}

#[allow(deprecated, reason = "the provider is the one that the client uses")]
fn server() -> u16 {
    let certificate = CertificateDer::from_pem_slice(include_bytes!("certificates/localhost.pem"));
    let key = PrivateKeyDer::from_pem_slice(include_bytes!("certificates/localhost.key"));
    let config = ServerConfig::builder().with_no_client_auth();
    let config =
        Arc::new(config.with_single_cert(vec![certificate.unwrap()], key.unwrap()).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    // A client that refuses the certificate hangs up, which is an error here.
    std::thread::spawn(move || {
        listener.incoming().for_each(|tcp| drop(answer(tcp.unwrap(), config.clone())))
    });
    port
}

/// What comes of each way to connect to `host`, with `authorities` as the trust store.
fn outcomes(host: &str, authorities: &str) -> String {
    let script = r#"
        import std.http
        import std.io
        import std.net
        import std.os
        let (host, port) = [os.env("HOST"), int(os.env("PORT"))]
        fn talk(socket) {
            io.write(socket, "x" * 100_000 + "\n\n")
            last(lines(io.read_all(socket)))
        }
        fn upgraded(verify) {
            let socket = net.connect(host, port)
            io.write(socket, "STARTTLS\n")
            io.read_line(socket)
            net.starttls(socket, verify: verify)
        }
        let ways = [
            fn() http.get("https://{host}:{port}/").body,
            fn() http.get("https://{host}:{port}/down").status,
            fn() talk(net.connect_tls(host, port)),
            fn() talk(upgraded(true)),
            fn() talk(net.connect_tls(host, port, verify: false)),
            fn() talk(upgraded(false)),
        ]
        let refusal = fn(e) if e.kind == "net" and contains(e.message, "certificate") { "refused" } else { e }
        print(join(map(ways, fn(way) try { way() } catch (e) { refusal(e) }), " "))
    "#;
    let port = server().to_string();
    let variables = [
        ("HOST", host),
        ("PORT", &port),
        ("SSL_CERT_FILE", "trusted.pem"),
        ("SSL_CERT_DIR", "none"),
    ];
    Project::of_main(script).file("trusted.pem", authorities).run_with(&variables).0
}

const AUTHORITY: &str = include_str!("certificates/authority.pem");
const REFUSED: &str = "refused refused refused refused secret secret\n";

#[test]
fn a_trusted_certificate_is_accepted_and_https_does_not_redirect_to_http() {
    assert_eq!(outcomes("localhost", AUTHORITY), "secret 302 secret secret secret secret\n");
}

#[test]
fn an_unknown_authority_is_refused_unless_the_script_says_not_to_verify() {
    assert_eq!(outcomes("localhost", ""), REFUSED);
}

#[test]
fn a_certificate_for_another_name_is_refused() {
    assert_eq!(outcomes("127.0.0.1", AUTHORITY), REFUSED);
}
