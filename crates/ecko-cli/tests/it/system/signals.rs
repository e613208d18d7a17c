//! Signals to the program, and what becomes of its children.

use std::io::Write;
use std::net::TcpStream;
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};

use super::Running;
use crate::project::{Project, eventually};

fn send(running: &Running, signal: Signal) {
    kill_process(Pid::from_child(&running.child), signal).unwrap();
}

#[test]
fn a_subscription_catches_a_signal_until_it_is_closed() {
    let project = Project::of_main(
        "import std.signal
        let endings = signal.on()
        print('ready')
        print(signal.next(endings))
        signal.close(endings)
        print('closed')
        sleep(60_000)",
    );
    let mut running = project.start_main();
    assert_eq!(running.line(), "ready");
    send(&running, Signal::INT);
    assert_eq!([running.line(), running.line()], ["int", "closed"]);
    send(&running, Signal::TERM);
    assert_eq!(running.finish().1.signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn raising_a_signal_that_nobody_wants_ends_the_program() {
    let project = Project::of_main(
        "import std.signal\nprint('before')\nsignal.raise('term')\nprint('after')",
    );
    let (output, status) = project.start_main().finish();
    assert_eq!((&*output, status.signal()), ("before\n", Some(Signal::TERM.as_raw())));
}

#[test]
fn children_are_sent_term_however_the_program_ends() {
    for (ending, signal) in [
        ("", None),
        ("os.exit(2)", None),
        ("error('ends on purpose')", None),
        ("sleep(60_000)", Some(Signal::INT)),
    ] {
        let project = Project::of_main(&format!(
            r#"
            import std.io
            import std.os
            import std.proc
            let child = proc.spawn("sh", ["-c", "trap ': > ended' TERM; sleep 5 & echo ready; wait"])
            print(io.read_line(proc.stdout(child)))
            {ending}
            "#
        ));
        let mut running = project.start_main();
        assert_eq!(running.line(), "ready");
        if let Some(signal) = signal {
            send(&running, signal);
        }
        running.finish();
        eventually("ended", || project.path("ended").exists());
    }
}

#[test]
fn a_detached_child_outlives_the_program() {
    // Its input ends when the program has.
    let script = "import std.proc\nlet child = proc.spawn('sh', ['-c', 'cat; sleep 0.1; : > survived'], detach: true)";
    let project = Project::of_main(script);
    project.run();
    eventually("survived", || project.path("survived").exists());
}

/// A server with one request in its handler, which answers when it gets a line of input.
fn busy_server(project: &Project) -> (Running, TcpStream) {
    let mut running = project.start_main();
    let address = format!("127.0.0.1:{}", running.line());
    let mut client = TcpStream::connect(&address).unwrap();
    client.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").unwrap();
    assert_eq!(running.line(), "handling");
    send(&running, Signal::TERM);
    eventually("the port closes", || TcpStream::connect(&address).is_err());
    (running, client)
}

#[test]
fn a_signal_drains_the_server_and_a_second_ends_it() {
    let project = Project::of_main(
        "import std.http
        import std.io
        (async fn() { while http.port() == null { sleep(1) }; io.write(io.stdout(), '{http.port()}\\n'); sleep(1) })()
        print(http.serve(0, fn(req) { print('handling'); http.text(io.read_line()) }))",
    );
    let (mut running, client) = busy_server(&project);
    running.child.stdin.as_mut().unwrap().write_all(b"finished\n").unwrap();
    assert!(std::io::read_to_string(client).unwrap().ends_with("finished"));
    let (output, status) = running.finish();
    assert_eq!((&*output, status.code()), ("null\n", Some(0)));

    let (mut running, _client) = busy_server(&project);
    // Waiting would close it, and the handler could then finish before the signal is acted on.
    let _stdin = running.child.stdin.take();
    send(&running, Signal::TERM);
    assert_eq!(running.child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}
