//! The console, the environment and the settings that come from it.

use std::io::Write;

use crate::project::Project;

#[test]
fn output_is_flushed_before_waiting_for_input() {
    let project = Project::of_main(
        r#"
        import std.io
        print("name?")
        io.write(io.stdout(), "hello " + io.read_line() + "\n")
        for line in io.lines() { print(len(line)) }
        print(io.read_line(), len(io.read_all()))
        "#,
    );
    let mut running = project.start_main();
    let mut input = running.child.stdin.take().unwrap();
    assert_eq!(running.line(), "name?");
    input.write_all("\u{feff}Ada\r\n".as_bytes()).unwrap();
    assert_eq!(running.line(), "hello Ada");
    input.write_all(b"\nlast").unwrap();
    drop(input);
    assert_eq!(running.finish().0, "0\n4\nnull 0\n");
}

#[test]
fn a_wait_for_input_can_time_out() {
    let project = Project::of_main(
        "import std.io
        print(try { with_timeout(10, io.read_line) } catch (e) { e.kind })
        print(try { io.read_line(io.timeout(io.stdin(), 10)) } catch (e) { e.kind })",
    );
    let mut running = project.start_main();
    assert_eq!([running.line(), running.line()], ["timeout", "io"]);
}

#[test]
fn a_closed_output_ends_the_program_quietly() {
    let project = Project::of_main("import std.io\nloop { try { io.write(io.stdout(), 'y\\n') } }");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = project.main().stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn exit_flushes_and_skips_handlers() {
    let script = "import std.os\nprint(os.args())\ntry { os.exit(3) } catch { print('caught') } finally { print('finally') }";
    let output = Project::of_main(script).main().args(["a b", "--c"]).output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(3), &b"[a b, --c]\n"[..]));
}

#[test]
fn the_first_log_sink_follows_the_environment() {
    let project =
        Project::of_main("import std.log\nlog.debug('a')\nlog.info('b')\nlog.warn('c', { n: 1 })");
    assert_eq!(project.run_with(&[]).1, "[INFO] b\n[WARN] c n=1\n");
    assert_eq!(project.run_with(&[("ECKO_LOG", "WARN")]).1, "[WARN] c n=1\n");
}

#[test]
fn no_read_passes_the_allocation_limit() {
    let project = Project::of_main(
        r#"
        import std.fs
        import std.io
        import std.proc
        let reads = [
            fn() fs.read("big"), fn() fs.read_bytes("/dev/zero"), fn() io.read_all(fs.open("big")),
            fn() io.read_line(fs.open("/dev/zero")), fn() proc.run("yes"),
        ]
        print(unique(map(reads, fn(read) try { read() } catch (e) { e.kind })))
        "#,
    );
    let project = project.file("big", &"x".repeat(100_001));
    assert_eq!(project.run_with(&[("ECKO_LIMIT_ALLOC", "100000")]).0, "[limit]\n");
}

#[test]
fn defaults_are_the_keys_of_the_manifest() {
    let script = "import std.defaults\nprint(defaults.region, defaults['type'], try { defaults.environment } catch (e) { e.kind })";
    let manifest = "\u{feff}{ \"region\": \"eu\", \"type\": [1.5], \"environment\": {} }";
    assert_eq!(Project::of_main(script).file("ecko.json", manifest).run(), "eu [1.5] bug\n");
    assert_eq!(
        Project::of_main("import std.defaults\nprint(try { defaults.region })").run(),
        "null\n"
    );

    let output =
        Project::of_main(script).file("ecko.json", r#"{ "my-key": 1 }"#).main().output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("my-key"));
}

#[test]
fn a_failing_handler_tells_the_log_and_not_the_client() {
    let project = Project::of_main(
        r#"
        import std.http
        let app = fn(req) match req.path {
            "/throws" => error("password\nin here")
            "/header" => { headers: { a: "b\r\nc: d" } }
            "/slow" => sleep(60_000)
            _ => "just text"
        }
        (async fn() http.serve(0, app, request_timeout_ms: 60_000))()
        while http.port() == null { sleep(1) }
        for path in ["/throws", "/header", "/text", "/slow"] {
            let got = http.get("http://127.0.0.1:{http.port()}{path}")
            print(got.status, got.body)
        }
        "#,
    );
    let (stdout, stderr) = project.run_with(&[("ECKO_HTTP_REQUEST_TIMEOUT_MS", "1000")]);
    assert_eq!(stdout, "500 Internal Server Error\n".repeat(3) + "503 Service Unavailable\n");
    assert!(
        stderr.starts_with("http.serve: GET /throws: password\\nin here (at main.ecko:4:"),
        "{stderr}"
    );
    assert!(stderr.contains("GET /header") && stderr.contains("GET /text"), "{stderr}");
}

#[test]
fn the_last_output_of_a_task_shows_while_the_program_waits() {
    let project = Project::of_main(
        r#"
        import std.io
        (async fn() { sleep(50); print("done") })()
        io.read_line()
        "#,
    );
    let mut running = project.start_main();
    assert_eq!(running.line(), "done");
    drop(running.child.stdin.take());
    running.finish();
}

#[test]
fn a_client_that_leaves_a_stream_does_not_fail_the_server() {
    let project = Project::of_main(
        r#"
        import std.http
        import std.io
        let ended = channel()
        async fn produce(ticks) { try { loop { send(ticks, "tick\n"); sleep(1) } } finally { close(ended) } }
        let server = (async fn() http.serve(0, fn(_) { let it = channel(); produce(it); { stream: it } }))()
        while http.port() == null { sleep(1) }
        let body = http.get("http://127.0.0.1:{http.port()}", stream: true).body
        print(io.read_line(body))
        io.close(body)
        recv(ended)
        http.stop()
        await server
        "#,
    );
    assert_eq!(project.run(), "tick\n");
}
