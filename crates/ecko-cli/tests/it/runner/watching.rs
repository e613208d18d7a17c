//! `ecko test --watch` and `ecko dev`.
//!
//! No test waits to see that nothing happens. It makes a save, and expects the next run to be that
//! save's and no other's.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use crate::project::{FAILS, FILE, PASSES, PATIENCE, Project, Run};

/// A running command, with its two streams as one.
pub struct Session<'a> {
    project: &'a Project,
    process: Child,
    lines: Receiver<String>,
}

impl Project {
    pub fn start(&self, arguments: &[&str]) -> Session<'_> {
        self.follow(self.ecko(arguments))
    }

    fn follow(&self, mut command: Command) -> Session<'_> {
        let (reader, writer) = io::pipe().unwrap();
        let process = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let reader = BufReader::new(reader);
        thread::spawn(move || {
            reader.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Session { project: self, process, lines }
    }

    /// Starts watching, and lets the first run pass.
    fn watch(&self, arguments: &[&str]) -> Session<'_> {
        let session = self.start(&[&["test", "--watch"], arguments].concat());
        session.run();
        session
    }

    fn point(&self, link: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path("draft")).unwrap();
        self.rename("draft", link);
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }
}

impl Session<'_> {
    /// All that is printed up to the first line that holds `part`.
    #[track_caller]
    fn until(&self, part: &str) -> Run {
        let mut stdout = String::new();
        while !stdout.contains(part) {
            let Ok(line) = self.lines.recv_timeout(PATIENCE) else {
                panic!("no {part:?} after:\n{stdout}")
            };
            // The remarks end in file names too, and are not to be taken for headings.
            stdout +=
                &(line.replace("changed: ", " changed: ").replace("still f", " still f") + "\n");
        }
        Run { status: None, stdout, stderr: String::new() }
    }

    #[track_caller]
    pub fn run(&self) -> Run {
        self.until("Ctrl-C stops")
    }

    #[track_caller]
    fn reruns(&self, files: &[&str]) -> Run {
        let run = self.run();
        assert_eq!(run.files(), files, "{}", run.stdout);
        run
    }

    #[track_caller]
    fn is_at_rest(&self) {
        self.project.script("z_test.ecko", PASSES);
        self.reruns(&["z_test.ecko"]);
    }

    fn interrupt(&mut self) -> Option<i32> {
        Command::new("kill").args(["-INT", &self.process.id().to_string()]).status().unwrap();
        self.process.wait().unwrap().code()
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn naming(module: &str) -> String {
    format!("import \"{module}\" as m\ntest.case(m.name, fn() null)")
}

fn named(name: &str) -> String {
    format!("export let name = \"{name}\"\n")
}

fn reading(path: &str) -> String {
    format!("test.case(fs.read(\"{path}\"), fn() null)")
}

#[test]
fn a_save_reruns_the_files_that_import_it() {
    let project = Project::with(&naming("middle.ecko"))
        .and("b_test.ecko", &naming("other.ecko"))
        .and("c_test.ecko", &naming("lib/deep.ecko"))
        .and("middle.ecko", "export * from \"lib/deep.ecko\"")
        .and("lib/deep.ecko", &named("one"))
        .and("other.ecko", &named("other"));
    let mut session = project.watch(&["--jobs", "2"]);
    project.write("notes.txt", "nobody reads this");
    project.write("unused.ecko", "");
    project.write("lib/deep.ecko", &named("two"));
    let run = session.reruns(&[FILE, "c_test.ecko"]);
    assert_eq!(run.has("changed: lib/deep.ecko\n").passed(), ["two", "two"]);

    // What a file no longer imports no longer concerns it.
    project.script(FILE, PASSES);
    session.reruns(&[FILE]);
    project.write("lib/deep.ecko", &named("three"));
    session.reruns(&["c_test.ecko"]);
    assert_eq!(session.interrupt(), Some(130));
}

#[test]
fn every_way_of_saving_gives_one_run() {
    let project = Project::with(&naming("m.ecko")).and("m.ecko", &named("first"));
    let session = project.watch(&[]);
    let mut random = fastrand::Rng::with_seed(1);
    for save in 0..30 {
        // The same length each time, so that only the content differs within a tick of the clock.
        let name = format!("{save:05}");
        match random.u8(..3) {
            0 => project.write("m.ecko", &named(&name)),
            1 => {
                project.write("m.ecko.tmp", &named(&name));
                project.rename("m.ecko.tmp", "m.ecko");
            }
            _ => {
                project.rename("m.ecko", "m.ecko~");
                let mut file = fs::File::create(project.path("m.ecko")).unwrap();
                named(&name).bytes().for_each(|byte| file.write_all(&[byte]).unwrap());
            }
        }
        assert_eq!(session.reruns(&[FILE]).passed(), [name]);
    }
    session.is_at_rest();
}

#[test]
fn files_that_do_not_compile_stay_watched() {
    let project = Project::with(&naming("not/yet/m.ecko"));
    let session = project.watch(&[]);
    project.write("draft/yet/m.ecko", "export let name = (");
    project.rename("draft", "not");
    session.reruns(&[FILE]).has("does not parse");
    project.write("not/yet/m.ecko", &named("mended"));
    session.reruns(&[FILE]).has("ok mended");
    project.write(FILE, "let = ");
    session.reruns(&[FILE]).has("FAIL (file)");
    project.script(FILE, &naming("not/yet/m.ecko"));
    session.reruns(&[FILE]).has("ok mended");
    project.rename("not", "gone");
    session.reruns(&[FILE]).has("can't import");
    project.rename("gone", "not");
    session.reruns(&[FILE]).has("ok mended");
    project.write("not/yet/m.ecko", &named("again"));
    session.reruns(&[FILE]).has("ok again");
}

#[test]
fn test_files_come_and_go() {
    let project = Project::new();
    let session = project.watch(&[]);
    for junk in ["target", "node_modules", ".git", "vendor"] {
        project.script(&format!("{junk}/a_test.ecko"), PASSES);
    }
    project.script("tests/deep/down/a.ecko", FAILS);
    session.until("FAIL fails");
    session.run();
    project.script("b_test.ecko", PASSES);
    session.reruns(&["b_test.ecko"]).has("still failing: tests/deep/down/a.ecko\n");
    fs::remove_file(project.path("tests/deep/down/a.ecko")).unwrap();
    session.run().lacks("still failing").has("removed: tests/").has("watching 1 test file;");
}

#[cfg(target_os = "linux")]
#[test]
fn junk_costs_no_watches() {
    let project = Project::with(PASSES);
    for junk in ["target", "node_modules", ".git", "vendor", "src/target"] {
        project.write(&format!("{junk}/below/file"), "");
    }
    let session = project.watch(&[]);
    let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", session.process.id())).unwrap();
    let info: String = descriptors.flatten().flat_map(|it| fs::read_to_string(it.path())).collect();
    assert_eq!(info.matches("inotify wd:").count(), 2, "the project and src");
}

#[test]
fn a_link_on_the_way_counts_when_it_is_pointed_elsewhere() {
    let package = "import linked\ntest.case(linked.name, fn() null)";
    for (script, link, inside) in [
        (naming("link.ecko"), "link.ecko", "/main.ecko"),
        (naming("current/main.ecko"), "current", ""),
        (naming("alias.ecko"), "current", ""),
        (reading("current/name.txt"), "current", ""),
        (package.to_owned(), "current", ""),
    ] {
        let project = Project::with(&script)
            .file("ecko.json", r#"{ "dependencies": { "linked": { "dir": "current" } } }"#);
        for name in ["one", "two"] {
            project.write(&format!("{name}/main.ecko"), &named(name));
            project.write(&format!("{name}/name.txt"), name);
        }
        project.point("alias.ecko", "current/main.ecko");
        project.point(link, &format!("one{inside}"));
        let session = project.watch(&[]);
        project.point(link, &format!("two{inside}"));
        session.reruns(&[FILE]).has("ok two");
        project.write("two/unread.txt", "");
        session.is_at_rest();
    }
}

#[test]
fn what_a_test_reads_counts() {
    let project = Project::with(&reading("data.txt"))
        .and("b_test.ecko", &reading("../temp/outside.txt"))
        .and("c_test.ecko", r#"test.case(string(fs.glob("rows/*.csv")), fn() null)"#)
        .and("d_test.ecko", r#"test.case("snaps", fn() test.snapshot("old"))"#)
        .and("e_test.ecko", r#"test.case("replays", fn() test.replay("calls.jsonl"))"#)
        .and("f_test.ecko", &reading("link.txt"))
        .and("data.txt", "one")
        .and("real.txt", "one")
        .and("rows/a.csv", "")
        .and("../temp/outside.txt", "one");
    std::os::unix::fs::symlink("real.txt", project.path("link.txt")).unwrap();
    project.test(&["--update"]);
    let session = project.watch(&[]);
    project.write("data.txt", "two");
    session.reruns(&[FILE]).has("ok two");
    project.write("../temp/outside.txt", "three");
    session.reruns(&["b_test.ecko"]).has("ok three");
    project.write("rows/b.csv", "");
    session.reruns(&["c_test.ecko"]).has("rows/b.csv]");
    let snapshots = "__snapshots__/d_test.snap";
    project.write(snapshots, &project.read(snapshots).replace("old", "new"));
    session.reruns(&["d_test.ecko"]).has("FAIL snaps");
    project.write("calls.jsonl", "nonsense");
    session.reruns(&["e_test.ecko"]);
    project.write("real.txt", "four");
    session.reruns(&["f_test.ecko"]).has("ok four");
    project.write("ecko.json", "{");
    session.run().has("6 file(s), 6 case(s): 0 passed");
}

#[test]
fn a_file_that_starts_a_program_runs_again_for_what_that_may_read() {
    let project = Project::new()
        .and(
            "tests/a.ecko",
            r#"test.case(proc.run("sh", ["-c", "cat word; date > out"]).stdout, fn() null)"#,
        )
        .and("tests/b.ecko", PASSES)
        .file("word", "one");
    let session = project.watch(&["tests"]);
    // A file's time is only as fine as the system's tick.
    thread::sleep(std::time::Duration::from_millis(50));
    project.write("word", "two");
    session.reruns(&["tests/a.ecko"]).has("changed: word\n").has("ok two");
    project.script("tests/b.ecko", PASSES);
    session.reruns(&["tests/b.ecko"]);
}

#[test]
fn a_save_during_a_run_is_not_missed() {
    let held = r#"
        test.case(fs.read("data.txt"), fn() {
            print("holding")
            while proc.run("test", ["-e", "hold"]).code == 0 { sleep(5) }
        })"#;
    let project = Project::with(held).and("data.txt", "one").and("hold", "");
    let session = project.start(&["test", "--watch", "--no-capture"]);
    session.until("holding");
    project.write("data.txt", "two");
    project.script("b_test.ecko", PASSES);
    fs::remove_file(project.path("hold")).unwrap();
    session.run().has("ok one");
    session.reruns(&[FILE, "b_test.ecko"]).has("ok two");
    session.is_at_rest();
}

#[test]
fn the_runs_own_writes_start_no_run() {
    let writes = r#"
        test.case("writes", fn() {
            let count = int(fs.read("count.txt")) + 1
            fs.write("count.txt", string(count))
            fs.mkdir("out/{count}")
            fs.walk(".")
            test.snapshot(count)
            let scratch = test.temp_dir()
            proc.run("touch", ["{scratch}/made"])
            fs.read("{scratch}/made")
            proc.run("sh", ["-c", "echo {count} > ../made.txt"])
            fs.read("../made.txt")
            print("count", count)
        })"#;
    let project = Project::with(writes).and("count.txt", "0");
    project.write("../temp/z_test.ecko", "");
    let arguments = ["--update", "--show-output", "--report", "junit:report.xml", ".", "../temp"];
    let session = project.watch(&arguments);
    project.script("../temp/z_test.ecko", PASSES);
    session.reruns(&["../temp/z_test.ecko"]);
    // The same file is still an input when a person saves it.
    project.write("count.txt", "10");
    session.reruns(&[FILE]).has("count 11");
}

/// Runs `before`, waits for a save of `saved`, and runs `after`. Only the save may start a run.
#[track_caller]
fn saves_amid(before: &str, saved: &str, after: &str) {
    let held = format!(
        r#"import std.log
        test.case("writes", fn() {{
            {before}
            print("holding")
            while is_held() {{ sleep(5) }}
            {after}
        }})
        fn is_held() = try {{ fs.rename("../temp/go", "../temp/gone"); false }} catch {{ true }}"#
    );
    let project = Project::with(&held).and("data/a.txt", "one");
    let session = project.start(&["test", "--watch", "--no-capture"]);
    // More often than a program's writes would be put up with.
    for save in 0..5 {
        session.until("holding");
        if save < 4 {
            project.write(&saved.replace('N', &save.to_string()), &"saved".repeat(save + 1));
        }
        project.write("../temp/go", "");
        session.run().lacks("not running again").has("ok writes");
    }
    session.is_at_rest();
}

#[test]
fn a_save_to_what_the_running_tests_write_is_not_lost() {
    let (file, read) = ("data/a.txt", r#"let text = fs.read("data/a.txt");"#);
    let append = r#"fs.append("data/a.txt", "more");"#;
    saves_amid(&format!(r#"{read} fs.write("data/a.txt", text + "!")"#), file, "");
    saves_amid(read, file, append);
    saves_amid(&format!("{read} {append}"), file, append);
    let (open, write) = (r#"let out = fs.open("data/a.txt", "a");"#, r#"io.write(out, "more");"#);
    saves_amid(&format!("{read} {open} {write}"), file, write);
    saves_amid(
        &format!(r#"{read} log.to_file("data/a.txt"); log.warn("one")"#),
        file,
        r#"log.warn("two")"#,
    );
    let add = r#"fs.write("data/own{len(fs.list_dir("data"))}", "")"#;
    saves_amid(add, "data/newN.txt", "");
}

#[test]
fn databases_logs_and_remade_directories_start_no_run() {
    let writes = r#"import std.log; import std.sql
        test.case("writes", fn() {
            fs.list_dir("state")
            let db = sql.open("state/app.db")
            sql.exec(db, "pragma journal_mode = wal; create table if not exists t (n); insert into t values (1)")
            log.to_file("state/app.log", max_bytes: 1)
            for n in 0..2 { log.warn(fs.read("state/app.log")) }
            if fs.exists("out") { fs.read("out/a"); fs.remove("out") }
            fs.mkdir("out")
            pmap(0..20, fn(n) { fs.append("out/a", "{os.pid()}"); fs.read("out/a") })
        })"#;
    let project = Project::with(writes).and("state/kept", "");
    let session = project.watch(&[]);
    project.script(FILE, writes);
    session.reruns(&[FILE]).has("changed: a_test.ecko\n").has("ok writes");
    session.is_at_rest();
}

#[test]
fn a_program_that_writes_the_same_each_time_hides_no_save() {
    let copies = r#"
        test.case(fs.read("made.txt"), fn() {
            proc.run("sh", ["-c", "printf made > made.txt"])
            print("holding")
            while proc.run("test", ["-e", ".hold"]).code == 0 { sleep(5) }
        })"#;
    let project = Project::with(copies).and("made.txt", "made");
    let session = project.watch(&["--no-capture"]);
    project.write(".hold", "");
    project.script(FILE, copies);
    session.until("holding").has("changed: a_test.ecko\n");
    project.write("made.txt", "saved");
    fs::remove_file(project.path(".hold")).unwrap();
    session.run().lacks("not running again");
    session.reruns(&[FILE]).has("ok saved");
}

#[test]
fn a_save_between_two_reads_is_not_taken_for_a_programs() {
    let twice = r#"
        test.case(fs.read("data.txt"), fn() {
            print("holding")
            while proc.run("test", ["-e", "hold"]).code == 0 { sleep(5) }
            fs.read("data.txt")
        })"#;
    let project = Project::with(twice).and("data.txt", "one").and("hold", "");
    let session = project.start(&["test", "--watch", "--no-capture"]);
    session.until("holding");
    project.write("data.txt", "two");
    fs::remove_file(project.path("hold")).unwrap();
    session.run().has("ok one");
    session.reruns(&[FILE]).has("ok two");
}

#[test]
fn programs_that_make_the_same_changes_each_time_cost_one_run() {
    let cases = r#"test.each("writes", ["a", "b"], fn(word) {
        proc.run("sh", ["-c", "printf {word} > out.txt"])
        test.eq(fs.read("out.txt"), word)
    })"#;
    let project = Project::with(cases);
    let session = project.watch(&[]);
    session.reruns(&[FILE]).has("changed: out.txt\n").lacks("not running again");
    project.script(FILE, cases);
    session.reruns(&[FILE]).has("changed: a_test.ecko\n").lacks("not running again");
    session.is_at_rest();
}

#[test]
fn a_program_that_rewrites_an_input_does_not_keep_the_tests_running() {
    let project = Project::with(
        r#"test.case("grows", fn() { fs.read("log.txt"); proc.run("sh", ["-c", "echo >> log.txt"]) })"#,
    )
    .and("log.txt", "");
    let session = project.start(&["test", "--watch"]);
    session.until("not running again for what changes in every run: log.txt");
    session.run();
    project.write(FILE, &project.read(FILE));
    session.reruns(&[FILE]).has("not running again");
    session.is_at_rest();
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_redirected_into_the_project_starts_no_run() {
    let project = Project::with(r#"test.case("walks", fn() fs.walk("logs"))"#).and("logs/out", "");
    let shell = r#"exec "$ECKO" test --watch 2>&1 >logs/out"#;
    let session = project.follow(project.command("sh", &["-c", shell]));
    session.run();
    project.script("z_test.ecko", PASSES);
    session.run().has("changed: z_test.ecko\n");
}

#[test]
fn a_scenario_follows_its_module() {
    let scenario = "feature: Names\nmodule: ../m.ecko\nscenarios:\n  - name: is one\n    \
                    when: [{ call: name, as: got }]\n    then: { local: { got: 1 } }\n";
    let project = Project::new().and("m.ecko", "export fn name() = 2");
    project.write("tests/m.scenario.yaml", scenario);
    let session = project.start(&["test", "--watch", "--coverage"]);
    session.run().has("FAIL is one");
    project.write("m.ecko", "export fn name() = 1");
    session.run().has("ok is one").has("100% 1/1");
}

#[test]
fn files_that_fail_fast_left_out_run_later() {
    let project = Project::with(FAILS).and("b_test.ecko", PASSES);
    let session = project.watch(&["--fail-fast"]);
    project.script(FILE, PASSES);
    session.reruns(&[FILE, "b_test.ecko"]);
}

#[test]
fn coverage_stays_that_of_all_files() {
    let calling = |name| format!("import \"m.ecko\" as m\ntest.case(\"calls\", fn() m.{name}())");
    let project = Project::with(&calling("a"))
        .and("b_test.ecko", &calling("b"))
        .and("m.ecko", "export fn a() = 1\nexport fn b() = 2\nexport fn c() = 3\n");
    let session = project.watch(&["--coverage"]);
    project.script("b_test.ecko", &calling("c"));
    session.run().has("1 file(s)").has("m.ecko     66% 2/3     -      2\n");
}

#[test]
fn watching_refuses_options_for_one_run() {
    for option in ["--list", "--rerun=failed", "--shard=1/2", "--save-output=logs"] {
        Project::with(PASSES).test(&["--watch", option]).exits(2).complains("cannot be used with");
    }
}

#[test]
fn dev_reruns_a_script_with_its_arguments() {
    let script = "import \"m.ecko\" as m\nprint(m.name, os.args())\nos.exit(3)";
    let project = Project::new().and("test", script).and("m.ecko", "export let name = (");
    let mut session = project.start(&["dev", "test", "--port", "80"]);
    session.until("waiting for a change").has("does not parse");
    project.write("m.ecko", &named("one"));
    session.until("waiting").has("one [--port, 80]\ntest exited with status 3;");
    project.script("draft", "print(\"alone\")");
    project.rename("draft", "test");
    session.until("waiting").has("alone");
    assert_eq!(session.interrupt(), Some(130));
    Run::of(&mut project.ecko(&["dev", "none.ecko"])).exits(2).complains("no file none.ecko");
}

#[test]
fn dev_follows_a_link_that_is_pointed_elsewhere() {
    let project = Project::new().and("one/main.ecko", "print(1)").and("two/main.ecko", "print(2)");
    project.point("current", "one");
    let session = project.start(&["dev", "current/main.ecko"]);
    session.until("waiting").has("1\n");
    project.point("current", "two");
    session.until("waiting").has("2\n");
    project.script("two/main.ecko", "print(3)");
    session.until("waiting").has("3\n");
}

#[cfg(target_os = "linux")]
#[test]
fn dev_ends_the_old_processes_first() {
    let script = r#"
        let old = fs.read("pids") |> split(" ") |> filter(fn(pid) fs.exists("/proc/{pid}/stat"))
        let shell = "trap '' TERM; setsid sleep 600 >/dev/null 2>&1 & printf %s $!"
        fs.write("pids", "{os.pid()} {proc.run("sh", ["-c", shell]).stdout}")
        print("survivors:", old)
        sleep(600000)"#;
    let project = Project::new().and("main.ecko", script).and("pids", "none");
    let mut session = project.start(&["dev", "main.ecko"]);
    session.until("survivors: []");
    let alive = || {
        let pids = project.read("pids");
        pids.split(' ').filter(|pid| fs::exists(format!("/proc/{pid}")).unwrap()).count()
    };
    assert_eq!(alive(), 2);
    project.script("main.ecko", script);
    session.until("survivors").has("survivors: []");
    assert_eq!(session.interrupt(), Some(130));
    assert_eq!(alive(), 0);
}

#[test]
fn a_save_runs_a_searched_case_again() {
    let case = "import \"m.ecko\"\ntest.property(\"p\", fn(n: Int) test.ok(m.holds(n)))";
    let project = Project::with(case).and("m.ecko", "export fn holds(n) = true");
    let session = project.watch(&[]);
    project.write("m.ecko", "export fn holds(n) = n < 7");
    session.reruns(&[FILE]).has("n = 7");
}
