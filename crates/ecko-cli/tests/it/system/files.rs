//! Writes that fail, and writes that are held back.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::project::{Project, Run, eventually};

const NOBODY: u32 = 65534;
const IMPORTS: &str = "import std.csv\nimport std.fs\nimport std.io\nimport std.json\nimport std.os
    import std.proc\nimport std.signal\nimport std.toml\nimport std.yaml\nbig = 'x' * 30_000\n";

fn project(code: &str) -> Project {
    Project::of_main(&format!("{IMPORTS}{code}"))
}

/// Runs `main.ecko` from a shell, after `setup`.
fn after(project: &Project, setup: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{setup}; exec \"$0\" main.ecko"), env!("CARGO_BIN_EXE_ecko")]);
    command.current_dir(project.path(""));
    command
}

/// No file may grow past a few kilobytes.
const SMALL_DISK: &str = "trap '' XFSZ; ulimit -f 8";

fn read(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path(name)).unwrap()
}

fn names(project: &Project) -> usize {
    fs::read_dir(project.path("")).unwrap().count()
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let project = project(
        "writers = [
            fn(path) write_file(path, big),
            fn(path) fs.write(path, bytes(big)),
            fn(path) fs.copy('large', path),
            fn(path) json.write(path, big),
            fn(path) yaml.write(path, big),
            fn(path) toml.write(path, { a: big }),
            fn(path) csv.write(path, [[big]]),
        ]
        for write in writers {
            for path in ['plain', 'linked', 'pointer', 'large_linked', 'new'] {
                assert((try { write(path) } catch (e) { e.kind }) == 'fs')
            }
        }
        assert((try { fs.create_new('new', big) } catch (e) { e.kind }) == 'fs')",
    );
    let large = "y".repeat(50_000);
    let project = project.file("plain", "old").file("linked", "old");
    let project = project.file("large", &"z".repeat(30_000)).file("large_linked", &large);
    fs::hard_link(project.path("linked"), project.path("twin")).unwrap();
    fs::hard_link(project.path("large_linked"), project.path("large_twin")).unwrap();
    symlink("plain", project.path("pointer")).unwrap();
    let before = names(&project);
    Run::of(&mut after(&project, SMALL_DISK)).exits(0);
    assert_eq!(names(&project), before);
    assert_eq!([read(&project, "plain"), read(&project, "linked")], ["old", "old"]);
    assert!(read(&project, "large_linked") == large);
}

#[test]
fn a_write_that_ends_the_process_leaves_the_old_file() {
    for has_link in [false, true] {
        let project = project("write_file('a', big)").file("a", "old");
        if has_link {
            fs::hard_link(project.path("a"), project.path("b")).unwrap();
        }
        let status = after(&project, "ulimit -c 0; ulimit -f 8").status().unwrap();
        assert_eq!((status.signal(), &*read(&project, "a")), (Some(Signal::XFSZ.as_raw()), "old"));
    }
}

#[test]
fn owners_and_unwritable_places_are_respected() {
    let project = project(
        "write_file('locked/a', 'new')
        write_file('theirs', 'new')
        print(try { write_file('read_only', 'new') } catch (e) { e.kind })
        print(try { fs.exists('hidden/a') } catch (e) { e.kind })
        print(try { fs.glob('**/a') } catch (e) { e.path })",
    );
    let project = project.file("locked/a", "older").file("theirs", "old").file("read_only", "old");
    let project = project.file("hidden/a", "");
    let set = |name, mode| {
        fs::set_permissions(project.path(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    let modes = [("", 0o777), ("locked/a", 0o666), ("locked", 0o555), ("theirs", 0o666)];
    for (name, mode) in modes.into_iter().chain([("read_only", 0o444), ("hidden", 0)]) {
        set(name, mode);
    }
    let mut command = project.main();
    if geteuid().is_root() {
        // Nothing is refused to root, and the build may lie where nobody else can reach it.
        let copy = Command::new("cp").arg(command.get_program()).arg(project.path("")).status();
        assert!(copy.unwrap().success());
        command = Command::new(project.path("ecko"));
        command.arg("main.ecko").current_dir(project.path("")).uid(NOBODY).gid(NOBODY);
    }
    let run = Run::of(&mut command);
    ["locked", "hidden"].into_iter().for_each(|name| set(name, 0o755));
    run.exits(0);
    assert_eq!(run.stdout, "fs\nfs\nhidden\n");
    let contents = ["locked/a", "theirs", "read_only"].map(|name| read(&project, name));
    assert_eq!(contents, ["new", "new", "old"]);
    assert_eq!(fs::metadata(project.path("theirs")).unwrap().uid(), geteuid().as_raw());

    if geteuid().is_root() {
        chown(project.path("theirs"), Some(NOBODY), Some(NOBODY)).unwrap();
        project.run();
        let found = fs::metadata(project.path("theirs")).unwrap();
        assert_eq!((found.uid(), found.gid()), (NOBODY, NOBODY));
    }
}

#[test]
fn standard_output_is_written_to_and_never_replaced() {
    let project = project("write_file('/dev/stdout', 'one ')\nprint('two')");
    assert_eq!(project.run(), "one two\n");
    Run::of(&mut after(&project, "exec >> out")).exits(0);
    assert_eq!(read(&project, "out"), "one two\n");
}

#[test]
fn held_writes_reach_the_file_however_the_program_ends() {
    for ending in ["", "io.close(f)", "os.exit(3)", "error('on purpose')", "signal.raise('term')"] {
        let project = project(&format!(
            "f = fs.open('a', 'w')\nio.write(f, 'one ')\nio.write(f, 'two')\n{ending}"
        ));
        Run::of(&mut project.main());
        assert_eq!(read(&project, "a"), "one two", "{ending}");
    }
}

#[test]
fn a_signal_from_outside_loses_no_write() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::USR1] {
        // The marker is too large to be held, and reaches its file while `a` has not been written.
        let project = project(
            "(f, marker) = [fs.open('a', 'w'), fs.open('marker', 'w')]
            io.write(f, 'kept')
            io.write(marker, big * 3)
            loop {}",
        );
        let mut running = project.start_main();
        eventually("marked", || fs::metadata(project.path("marker")).is_ok_and(|it| it.len() > 0));
        kill_process(Pid::from_child(&running.child), signal).unwrap();
        // A test run that was started in the background passes on that it ignores some signals.
        kill_process(Pid::from_child(&running.child), Signal::TERM).unwrap();
        assert!(running.child.wait().unwrap().signal().is_some());
        assert_eq!(read(&project, "a"), "kept");
    }
}

#[test]
fn held_writes_show_to_whoever_looks() {
    let project = project(
        "f = fs.open('a', 'w')
        reader = fs.open('a')
        for look in [
            fn() len(fs.read('a')),
            fn() fs.size('a'),
            fn() io.tell(f),
            fn() len(proc.run('cat', ['a']).stdout),
            fn() len(io.read_all(reader)),
        ] {
            io.write(f, 'x')
            print_no_newline(look())
        }
        io.write(f, 'y')
        io.seek(f, 0)
        io.write(f, 'z')
        print('', fs.read('a'))

        (one, two) = [fs.open('b', 'a'), fs.open('b', 'a')]
        for stream in [one, two, one] { io.write(stream, if stream == one { '1' } else { '2' }) }
        io.write(fs.open('c', 'w'), 'dropped')
        print(fs.read('b'), fs.read('c'))",
    );
    assert_eq!(project.run(), "12345 zxxxxy\n121 dropped\n");
}

#[test]
fn a_program_that_only_computes_still_writes_and_nohup_still_holds() {
    let project = project("f = fs.open('a', 'w')\nio.write(f, 'early')\nloop {}");
    let mut child = after(&project, "trap '' HUP").spawn().unwrap();
    eventually("written", || fs::read(project.path("a")).is_ok_and(|bytes| bytes == b"early"));
    for signal in [Signal::HUP, Signal::TERM] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_held_write_that_fails_is_reported() {
    let run = |code: &str| {
        let project = project(&format!("f = fs.open('a', 'w')\nio.write(f, big)\n{code}"));
        let project = project.file("b", "old");
        let run = Run::of(&mut after(&project, SMALL_DISK));
        assert_eq!(read(&project, "b"), "old");
        run
    };
    for ending in ["", "os.exit(0)", "io.close(f)", "fs.rename('a', 'b')", "proc.run('true')"] {
        let run = run(ending);
        run.exits(1);
        assert_eq!(run.stderr.matches("write to 'a' failed").count(), 1, "{}", run.stderr);
    }
    run("try { io.close(f) }").exits(0);
}
