//! What a package may do with each grant, and without it.

use ecko_eval::ParameterKind;

use crate::project::{Project, names_in};

const IMPORTS: &str = "import std.fs\nimport std.http\nimport std.image\nimport std.mcp\nimport std.log\nimport std.net\nimport std.os\n\
                       import std.proc\nimport std.signal\nimport std.sql\nimport std.web\n";

/// Evaluates each expression in a package that has `grant`, and checks what comes of it: `ok`, the
/// capability that was missing, or the kind of another error. `db` is the program's own database.
fn check(grant: &[&str], cases: &[(impl AsRef<str>, &str)]) -> Project {
    let attempts: String =
        cases.iter().map(|(call, _)| format!("fn(db) {},\n", call.as_ref())).collect();
    let package = format!("{IMPORTS}fn unchecked(f) = f\nexport let attempts = [\n{attempts}]");
    let manifest = format!(
        r#"{{ "dependencies": {{ "pkg": {{ "path": "a.test/b/pkg", "grant": {grant:?} }} }} }}"#
    );
    let project = Project::of_main(
        r#"
        import pkg
        import std.fs
        import std.sql
        fs.symlink("../outside", "data/door")
        fs.symlink("../outside/new", "data/dangling")
        let db = sql.open(":memory:")
        sql.query(db, "attach 'outside/own.db' as other")
        sql.exec(db, "detach other")
        for attempt in pkg.attempts {
            print(try { attempt(db); "ok" } catch (e) { get(e, "capability") ?? e.kind })
        }
        "#,
    )
    .file("ecko.json", &manifest)
    .file("vendor/a.test/b/pkg/ecko.json", r#"{ "module": "a.test/b/pkg" }"#)
    .file("vendor/a.test/b/pkg/main.ecko", &package)
    .file("data/in.txt", "in")
    .file("data2/near.txt", "near")
    .file("outside/out.txt", "out");
    let output = project.run();
    let calls = || cases.iter().map(|(call, _)| call.as_ref());
    let expected: Vec<_> = calls().zip(cases.iter().map(|(_, outcome)| *outcome)).collect();
    assert_eq!(calls().zip(output.lines()).collect::<Vec<_>>(), expected);
    project
}

/// Natives of these modules that need nothing, or that choose what they need by their arguments.
const UNDECLARED: &str = "fs.basename fs.dirname fs.extension fs.join fs.match fs.open http.html \
    http.json http.not_found http.response http.text image.crop image.decode image.dimensions \
    image.encode image.height image.resize image.width mcp.call mcp.close mcp.tools net.broadcast net.recv_from net.send_to \
    net.udp_bind net.udp_close os.arch os.args os.cpu_count os.cwd os.family os.hostname os.pid \
    os.platform os.script signal.close signal.names signal.next web._segments";

#[test]
fn every_gated_native_refuses_a_package_without_its_grant() {
    let gated = "fs http image mcp net os proc signal web";
    let is_gated = |name: &str| gated.split(' ').any(|gated| name == format!("std.{gated}"));
    let modules = ecko_stdlib::MODULES.iter().filter(|module| is_gated(module.name));
    let globals = ["read_file", "write_file"].map(|name| ecko_stdlib::BUILTINS.get(name).unwrap());
    let (mut cases, mut undeclared) = (Vec::new(), Vec::new());
    for native in modules.flat_map(|module| module.all_natives()).chain(globals) {
        let (name, parameters) = (native.signature.name, native.signature.parameters.iter());
        let nulls =
            "null, ".repeat(parameters.filter(|one| one.kind == ParameterKind::Required).count());
        match native.needs {
            Some(needs) => cases.push((format!("unchecked({name})({nulls})"), needs.name())),
            None => undeclared.push(name),
        }
    }
    undeclared.sort_unstable();
    assert_eq!(undeclared.join(" "), UNDECLARED);
    check(&[], &cases);
}

#[test]
fn some_natives_choose_their_capability_by_their_arguments() {
    check(
        &[],
        &[
            ("fs.open('data/in.txt')", "fs:read"),
            ("fs.open('data/in.txt', 'a')", "fs:write"),
            ("log.to_file('a.log')", "fs:write"),
            ("log.configure(sinks: [{ target: 'file', path: 'a.log' }])", "fs:write"),
            ("sql.open('a.db')", "fs:write"),
            ("sql.exec(sql.open(':memory:'), 'vacuum')", "ok"),
            ("sql.exec(db, \"attach ':memory:' as m\")", "ok"),
            ("sql.query(db, \"attach 'outside/own.db' as other\")", "fs:write"),
        ],
    );
}

#[test]
fn one_grant_gives_no_other() {
    let calls = [
        ("fs.read('data/in.txt')", "fs:read"),
        ("fs.write('data/in.txt', '')", "fs:write"),
        ("net.listen(0)", "net"),
        ("os.env('HOME')", "env"),
        ("proc.run('true')", "exec"),
    ];
    for (_, granted) in calls {
        check(
            &[granted],
            &calls.map(|(call, needs)| (call, if needs == granted { "ok" } else { needs })),
        );
    }
}

#[test]
fn a_read_scope_holds_through_dots_and_links() {
    let readers = [
        "read_file",
        "fs.read",
        "fs.read_bytes",
        "fs.open",
        "fs.exists",
        "fs.is_file",
        "fs.is_dir",
        "fs.is_symlink",
        "fs.size",
        "fs.modified",
        "fs.mode",
        "fs.owner",
        "fs.canonical",
        "fs.glob",
    ];
    let outside = [
        "outside/out.txt",
        "data2/near.txt",
        "data/../outside/out.txt",
        "data/door/out.txt",
        "data/missing/../door/out.txt",
        "outside/missing",
    ];
    let mut cases = Vec::new();
    for reader in readers {
        cases.push((format!("{reader}('data/in.txt')"), "ok"));
        cases.extend(outside.map(|path| (format!("{reader}('{path}')"), "fs:read")));
    }
    let others = [
        ("fs.list_dir('data/door')", "fs:read"),
        ("fs.walk('data/door')", "fs:read"),
        ("fs.readlink('data/door')", "ok"),
        ("fs.readlink('outside/out.txt')", "fs:read"),
        ("assert(len(fs.walk('data')) == 3)", "ok"),
        ("assert(fs.glob('data/*/*') + fs.glob('data/*/../outside/*') == [])", "ok"),
        ("web.static('/', 'data/door')", "fs:read"),
        ("assert(web.static('/', 'data').handler({ rest: 'door/out.txt' }).status == 404)", "ok"),
    ];
    cases.extend(others.map(|(call, outcome)| (call.to_owned(), outcome)));
    check(&["fs:read:data"], &cases);
}

#[test]
fn a_write_scope_holds_through_dots_and_links() {
    let writers = [
        "write_file(@, '')",
        "fs.write(@, '')",
        "fs.append(@, '')",
        "fs.open(@, 'w')",
        "fs.mkdir(@)",
        "fs.chmod(@, '600')",
        "fs.chown(@, 0, 0)",
        "fs.set_modified(@, 0)",
        "fs.copy('data/in.txt', @)",
        "log.to_file(@)",
        "sql.open(@)",
        "sql.exec(db, \"attach @ as a\")",
        "sql.exec(db, \"vacuum into @\")",
    ];
    let of_entries = [
        "fs.create_new(@, '')",
        "fs.remove(@)",
        "fs.symlink('x', @)",
        "fs.rename('data/in.txt', @)",
        "fs.rename(@, 'data/taken')",
    ];
    let mut cases = Vec::new();
    for path in
        ["'outside/new'", "'data/../new'", "'data/door/out.txt'", "'data/missing/../door/new'"]
    {
        cases.extend(
            writers.iter().chain(&of_entries).map(|call| (call.replace('@', path), "fs:write")),
        );
    }
    cases.extend(writers.map(|call| (call.replace('@', "'data/dangling'"), "fs:write")));
    let others = [
        ("fs.temp_dir()", "fs:write"),
        ("fs.temp_file()", "fs:write"),
        ("fs.copy('outside/out.txt', 'data/copy')", "fs:read"),
        ("sql.exec(db, 'attach ? as a', ['data/a.db'])", "fs:write"),
        ("sql.exec(db, 'vacuum into ?', ['outside/new'])", "fs:write"),
        ("sql.exec(db, \"vacuum into 'data/a.db'; attach 'data/a.db' as a\")", "ok"),
        ("fs.mkdir('data/../outside/made/../../data/new')", "ok"),
        ("fs.remove('data/door/')", "ok"),
    ];
    cases.extend(others.map(|(call, outcome)| (call.to_owned(), outcome)));
    let project = check(&["fs:write:data", "fs:read:data"], &cases);

    assert_eq!(names_in(project.path("outside")), ["out.txt", "own.db"]);
    assert_eq!(project.read("outside/out.txt"), "out");
}
