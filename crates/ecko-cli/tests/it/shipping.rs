//! `ecko get` and its like, `ecko doc` and `ecko build`. Local repositories are the forge.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::project::{Project, Run, assert_has, eventually};

const HEAP: &str = "git.example/acme/min-heap";
const STORE: &str = "git.example/acme/store";

/// A forge in `forge/`, and an application in `app/`.
struct Site(Project);

fn manifest(module: &str) -> String {
    format!("{{ \"module\": \"{module}\" }}")
}

impl Site {
    fn new() -> Site {
        let site = Site(Project::new().file("app/ecko.json", "{\n  \"name\": \"app\"\n}\n"));
        for version in ["0.9.0", "0.10.0", "0.11.0-beta.1"] {
            site.publish(
                HEAP,
                version,
                &[("main.ecko", &format!("export let VERSION = \"{version}\""))],
            );
        }
        site
    }

    fn git(&self, directory: &str, arguments: &[&str]) -> String {
        let mut git = self.0.command("git", &["-c", "user.name=t", "-c", "user.email=t@t.example"]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(arguments);
        Run::of(git.current_dir(self.0.path(directory))).ok()
    }

    /// Commits `files` over what the repository has, and puts the tag there.
    fn publish(&self, path: &str, version: &str, files: &[(&str, &str)]) {
        let repository = format!("forge/{path}");
        self.0.write(&format!("{repository}/ecko.json"), &manifest(path));
        files.iter().for_each(|(name, text)| self.0.write(&format!("{repository}/{name}"), text));
        self.git(&repository, &["init", "-q"]);
        self.git(&repository, &["add", "-A"]);
        self.git(&repository, &["commit", "-qm", version]);
        self.git(&repository, &["tag", "-f", &format!("v{version}")]);
    }

    fn command(&self, directory: &str, arguments: &[&str]) -> Command {
        let mut command = self.0.ecko(arguments);
        command.env("ECKO_GIT_BASE", format!("file://{}", self.0.path("forge").display()));
        command.current_dir(self.0.path(directory));
        command
    }

    fn ecko(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command("app", arguments))
    }

    /// Every file and folder of the application.
    fn state(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let walk = ignore::WalkBuilder::new(self.0.path("app")).standard_filters(false).build();
        walk.map(|entry| entry.unwrap().into_path())
            .map(|it| (it.clone(), fs::read(it).ok()))
            .collect()
    }

    #[track_caller]
    fn refuses(&self, arguments: &[&str], reason: &str) {
        let before = self.state();
        assert_has(&self.ecko(arguments).exits(1).stderr, &[reason]);
        assert_eq!(self.state(), before);
    }

    fn heap_version(&self) -> String {
        self.ecko(&["-e", "import min_heap\nprint(min_heap.VERSION)"]).ok()
    }
}

#[test]
fn an_application_is_got_cloned_installed_tested_and_built() {
    let site = Site::new();
    let own = format!(
        r#"{{ "module": "{STORE}", "capabilities": ["fs:write"], "dependencies": {{ "heap": "{HEAP}@0.1.0" }} }}"#
    );
    let code = "import heap\nexport fn save(path) = write_file(path, heap.VERSION)\n\
                export fn broken() = 1 // 0";
    let inner = format!("vendor/{HEAP}/main.ecko");
    let files =
        [("ecko.json", &*own), ("main.ecko", code), (&inner, "export let VERSION = \"0.1.0\"")];
    site.publish(STORE, "1.0.0", &files);

    assert_has(&site.ecko(&["get", HEAP]).exits(0).stderr, &["0.10.0 as min_heap"]);
    let got = site.ecko(&["get", &format!("{STORE}@v1.0.0"), "--as", "db"]);
    assert_has(&got.exits(0).stderr, &[r#""grant": ["fs:write"]"#]);
    let expected = format!(
        "{{\n  \"name\": \"app\",\n  \"dependencies\": {{\n    \"min_heap\": \"{HEAP}@0.10.0\",\n    \"db\": \"{STORE}@1.0.0\"\n  }}\n}}\n"
    );
    assert_eq!(site.0.read("app/ecko.json"), expected);
    let pin = format!(
        "    \"{HEAP}\": {{\n      \"source\": \"https://{HEAP}\",\n      \"version\": \"0.10.0\",\n      \"dependencies\": {{}}\n    }},"
    );
    assert_has(&site.0.read("app/ecko.lock"), &["{\n  \"version\": 1,\n  \"packages\": {\n", &pin]);

    let granted = format!(r#"{{ "path": "{STORE}@1.0.0", "grant": ["fs:write:out"] }}"#);
    let settings = r#""embed": ["prompts"], "environment": { "WHO": "all" }, "name""#;
    let edited =
        expected.replace(&format!("\"{STORE}@1.0.0\""), &granted).replace("\"name\"", settings);
    site.0.write("app/ecko.json", &edited);
    site.0.write("app/prompts/greeting.txt", "hello");
    site.0.write("app/lib/version.ecko", "export * from min_heap");
    site.0.write(
        "app/tool.ecko",
        "import db\nimport std.defaults\nimport std.fs\nimport std.os\nimport \"lib/version.ecko\"
fs.mkdir(\"out\")
db.save(\"out/saved\")
print(version.VERSION, fs.read(\"out/saved\"), try { db.save(\"other\") } catch (e) { e.kind })
print(fs.read(\"prompts/greeting.txt\"), fs.list_dir(\"prompts\"), fs.glob(\"prompts/*\"))
fs.append(\"prompts/greeting.txt\", \"!\")
print(fs.read(\"prompts/greeting.txt\"), os.env(\"WHO\"), defaults.name, os.args())
db.broken()",
    );
    let test = "import min_heap\ntest.case(\"v\", fn() test.eq(min_heap.VERSION, \"0.10.0\"))";
    site.0.script("app/tests/a_test.ecko", test);
    site.0.write("app/.gitignore", "vendor/");
    for arguments in [
        &["init", "-q"][..],
        &["add", "-A"],
        &["commit", "-qm", "app"],
        &["clone", "-q", ".", "../clone"],
    ] {
        site.git("app", arguments);
    }

    let in_clone = |arguments: &[&str]| Run::of(&mut site.command("clone", arguments));
    assert_has(&in_clone(&["build", "tool.ecko"]).exits(1).stderr, &["`ecko install`"]);
    site.publish(HEAP, "0.12.0", &[("main.ecko", "")]);
    for arguments in [&["install"][..], &["test"], &["build", "tool.ecko", "-o", "../empty/tool"]] {
        fs::create_dir_all(site.0.path("empty")).unwrap();
        in_clone(arguments).exits(0);
    }
    assert_eq!(site.git("clone", &["status", "--porcelain"]), "");
    let from_source = in_clone(&["tool.ecko", "--help", "test"]);
    ["app", "clone", "forge"].iter().for_each(|it| fs::remove_dir_all(site.0.path(it)).unwrap());

    let mut tool = site.0.command(site.0.path("empty/tool").to_str().unwrap(), &["--help", "test"]);
    let run = Run::of(tool.current_dir(site.0.path("empty")));
    assert_has(
        &run.exits(1).stdout,
        &["0.10.0 0.1.0 capability\nhello", "hello! all app [--help, test]"],
    );
    assert_has(
        &run.stderr,
        &["vendor/git.example/acme/store/main.ecko:3", "export fn broken() = 1 // 0"],
    );
    assert_eq!(run, from_source);
}

#[test]
fn update_moves_a_pin_and_remove_leaves_nothing() {
    let site = Site::new();
    let written = "{\r\n\t\"z\": [1.50, {}],\r\n\t\"dependencies\": {\r\n\t\t\"min_heap\": { \"grant\": [\"env\"], \"path\": \"PATH\", \"version\": \"0.9.0\" }\r\n\t},\r\n\t\"a\": 1\r\n}";
    let written = written.replace("PATH", HEAP);
    site.0.write("app/ecko.json", &format!("\u{feff}{written}"));
    site.ecko(&["install"]).exits(0);
    assert_eq!(site.heap_version(), "0.9.0\n");
    site.ecko(&["update"]).exits(0);
    assert_eq!(site.heap_version(), "0.10.0\n");
    assert_eq!(site.0.read("app/ecko.json"), written.replace("0.9.0", "0.10.0"));

    site.0.write("app/ecko.json", &written);
    site.refuses(
        &["install"],
        "asks for git.example/acme/min-heap 0.9.0, but ecko.lock pins 0.10.0",
    );
    site.ecko(&["update", "min_heap"]).exits(0);
    assert_eq!(site.heap_version(), "0.9.0\n");

    site.refuses(&["remove", "min_hep"], "did you mean `min_heap`?");
    site.ecko(&["remove", "min_heap"]).exits(0);
    assert!(!site.0.path("app/vendor").exists());
    assert_eq!(site.0.read("app/ecko.sum"), "");
    assert!(!(site.0.read("app/ecko.lock") + &site.0.read("app/ecko.json")).contains(HEAP));
}

#[test]
fn a_version_other_than_the_one_asked_for_never_runs() {
    let site = Site::new();
    let own = format!(r#"{{ "module": "{STORE}", "dependencies": {{ "heap": "{HEAP}@0.9.0" }} }}"#);
    site.publish(STORE, "1.0.0", &[("ecko.json", &own), ("main.ecko", "export * from heap")]);
    assert_has(&site.ecko(&["get", STORE]).exits(0).stderr, &[&format!("`ecko get {HEAP}@0.9.0`")]);
    site.ecko(&["get", HEAP]).exits(0);
    site.refuses(&["-e", "import store"], "0.9.0, but");
    site.refuses(&["get", &format!("{HEAP}@0.9.0"), "--as", "old"], "one version of a package");

    site.0.write(&format!("app/vendor/{HEAP}/main.ecko"), "");
    assert_has(&site.ecko(&["install"]).exits(0).stderr, &["min-heap had been changed"]);
    site.0.write("app/ecko.json", &site.0.read("app/ecko.json").replace("0.10.0", "0.9.0"));
    site.refuses(&["-e", "import min_heap"], "has 0.10.0");
    site.ecko(&["update", "min_heap"]).exits(0);
    assert_eq!(site.ecko(&["-e", "import store\nprint(store.VERSION)"]).ok(), "0.9.0\n");
}

#[test]
fn a_moved_tag_or_a_wrong_hash_changes_nothing() {
    let site = Site::new();
    site.ecko(&["get", HEAP]).exits(0);
    let sum = site.0.read("app/ecko.sum");
    site.0.write("app/ecko.sum", &sum.replace("t1:", "t1:0"));
    site.refuses(&["install"], "the hash is wrong");

    let foreign = format!("{HEAP} 0.10.0 h1:abcd\n");
    site.0.write("app/ecko.sum", &foreign);
    assert_has(
        &site.ecko(&["install"]).exits(0).stderr,
        &["only a hash that this Ecko can't check"],
    );
    assert_eq!(site.0.read("app/ecko.sum"), foreign + &sum);

    site.publish(HEAP, "0.10.0", &[("main.ecko", "print(1)")]);
    for command in [&["install"][..], &["update"], &["get", HEAP]] {
        site.refuses(command, "its tag has been moved");
    }
    site.0.write("app/ecko.lock", "{ \"version\": 2 }");
    site.refuses(&["install"], "ecko.lock has version 2");
}

#[test]
fn a_package_that_is_not_sound_changes_nothing() {
    let site = Site::new();
    site.ecko(&["get", HEAP]).exits(0);
    let repository = format!("forge/{HEAP}");
    let inside = |name: &str| site.0.path(&format!("{repository}/{name}"));

    site.publish(HEAP, "1.0.0", &[("ecko.json", &manifest(STORE))]);
    site.refuses(&["update"], "its `module` is \"git.example/acme/store\"");
    let outward = format!(r#"{{ "module": "{HEAP}", "entrypoint": "../../ecko.json" }}"#);
    site.publish(HEAP, "1.1.0", &[("ecko.json", &outward)]);
    site.refuses(&["update"], "its entrypoint");

    symlink(".", inside("here")).unwrap();
    site.publish(HEAP, "1.2.0", &[]);
    site.ecko(&["update"]).exits(0);
    for (version, target) in [("1.3.0", "here/.."), ("1.4.0", site.0.path("app").to_str().unwrap())]
    {
        symlink(target, inside("out")).unwrap();
        site.publish(HEAP, version, &[]);
        site.refuses(&["update"], "its link \"out\" leads out of it");
        fs::remove_file(inside("out")).unwrap();
    }

    let tag = |version: &str, listing: String| {
        let script = format!(
            "git tag v{version} $(git commit-tree -m x $(printf '{listing}' | git mktree))"
        );
        site.git(&repository, &["-c", &format!("alias.run=!{script}"), "run"]);
    };
    let tree = site.git(&repository, &["rev-parse", "v0.9.0^{tree}"]);
    tag("2.0.0", format!("040000 tree {}\t..\n", tree.trim()));
    site.refuses(&["update"], "its path \"..\" leads out of it");

    site.publish(HEAP, "2.1.0", &[("large", &"x".repeat(1 << 20))]);
    let blob = site.git(&repository, &["rev-parse", "HEAD:large"]);
    tag("2.2.0", (0..201).map(|n| format!("100644 blob {}\t{n}\n", blob.trim())).collect());
    site.refuses(&["update"], "more than 200 MiB");
}

#[test]
fn a_wrong_address_or_a_missing_forge_changes_nothing() {
    let site = Site::new();
    for (package, reason) in [
        ("git.example/acme/../../x", "is not a package's path"),
        ("git.example/-u/x", "is not a package's path"),
        ("--upload-pack=x/a/b", "is not a package's path"),
        ("https://git.example/acme/x", "is not a package's path"),
        (&format!("{HEAP}@--depth=2"), "is not a version"),
        (&format!("{HEAP}@^1.0"), "is not a version"),
        (&format!("{HEAP}@7.0.0"), "has no tag v7.0.0"),
        ("git.example/acme/absent", "can't reach git.example/acme/absent"),
        ("git.example/acme/absent@1.0.0", "can't reach git.example/acme/absent"),
    ] {
        site.refuses(&["get", "--", package], reason);
    }
    site.refuses(&["get", HEAP, "--as", "match"], "choose a name with --as");
    site.0.write(
        "app/ecko.json",
        r#"{ "dependencies": { "min_heap": "a.example/b/c", "up": "../../forge" } }"#,
    );
    site.refuses(&["get", HEAP], "is already another package");
    site.refuses(&["remove", "up"], "leads out of vendor/");
    fs::create_dir(site.0.path("app/vendor")).unwrap();
    symlink(site.0.path("forge/git.example"), site.0.path("app/vendor/git.example")).unwrap();
    site.refuses(&["get", HEAP, "--as", "h"], "or through a link");
}

#[test]
fn an_interrupt_changes_nothing_and_ends_git() {
    let site = Site::new();
    site.0.write(
        "bin/git",
        "#!/bin/sh\necho $$ > \"$TMPDIR/new\"; mv \"$TMPDIR/new\" \"$TMPDIR/id\"\nexec sleep 600\n",
    );
    fs::set_permissions(site.0.path("bin/git"), fs::Permissions::from_mode(0o755)).unwrap();
    let before = site.state();
    let path = format!("{}:{}", site.0.path("bin").display(), std::env::var("PATH").unwrap());
    let child = site
        .command("app", &["get", HEAP])
        .env("PATH", path)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let id = site.0.temp().join("id");
    eventually("git starts", || id.exists());
    let pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    assert_has(
        &Run::from(child.wait_with_output().unwrap()).exits(130).stderr,
        &["nothing was changed"],
    );
    assert_eq!(site.state(), before);
    let git =
        rustix::process::Pid::from_raw(fs::read_to_string(id).unwrap().trim().parse().unwrap());
    assert!(rustix::process::test_kill_process(git.unwrap()).is_err());
}

#[test]
fn a_local_folder_is_a_package_with_only_its_grants() {
    let site = Site::new();
    site.0.write("common/main.ecko", "export fn peek() = read_file(\"ecko.json\")");
    site.0.write("app/ecko.json", r#"{ "dependencies": { "common": { "dir": "../common" } } }"#);
    site.0.write("app/tool", "import common\nprint(try { common.peek() } catch (e) { e.kind })");
    site.ecko(&["install"]).exits(0);
    assert_eq!(site.ecko(&["tool"]).ok(), "capability\n");
    site.refuses(&["build", "tool"], "name another with -o");
    site.ecko(&["build", "tool", "-o", "../built"]).exits(0);
    assert_eq!(
        Run::of(&mut site.0.command(site.0.path("built").to_str().unwrap(), &[])).ok(),
        "capability\n"
    );

    for (embed, reason) in
        [("absent", "there is no such file"), ("../common", "outside the project")]
    {
        site.0.write("app/ecko.json", &format!(r#"{{ "embed": ["{embed}"] }}"#));
        site.0.write("app/plain.ecko", "");
        site.refuses(&["build", "plain.ecko"], reason);
    }
}

#[test]
fn doc_gives_each_export_a_heading() {
    let main = "## Shapes.\n\nexport { area as size } from \"lib/area.ecko\"\n
## Doubles `n`.\n## example:\n##   twice(2)\nexport fn twice(\n    n: Int,\n    by = 2,\n) -> Int = n * by
fn hidden() = 1\nexport let LIMIT = 3\n## A kind.\nexport type Kind = Round | Square\n";
    let project = Project::new()
        .file("ecko.json", &manifest(HEAP))
        .file("main.ecko", main)
        .file("lib/area.ecko", "## Squares it.\nexport fn area(side) { side * side }")
        .file("vendor/a/main.ecko", "export let other = 1")
        .file("script.ecko", "print(1)");
    let expected = "# min-heap\n\nShapes.\n
## `twice(n: Int, by = 2) -> Int`\n\nDoubles `n`.\n\n```ecko\ntwice(2)\n```\n
## `LIMIT`\n\n*Undocumented.*\n
## `type Kind`\n\nA kind.\n\n```ecko\ntype Kind = Round | Square\n```\n
## `size(side)`\n\nSquares it.\n";
    assert_eq!(Run::of(&mut project.ecko(&["doc", "main.ecko"])).ok(), expected);
    Run::of(&mut project.ecko(&["doc", ".", "-o", "docs"])).ok();
    assert_eq!(crate::project::names_in(project.path("docs")), ["lib", "main.md"]);
    assert_eq!(project.read("docs/lib/area.md"), "# area\n\n## `area(side)`\n\nSquares it.\n");
    Run::of(&mut project.ecko(&["doc", "script.ecko"])).exits(1);
}
