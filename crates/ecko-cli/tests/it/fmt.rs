//! `ecko fmt`.

use std::fs;
use std::io::{Seek, Write};

use crate::project::{Project, Run};

const MESSY: &str = "x=1;print( x )\n";
const TIDY: &str = "x = 1\nprint(x)\n";

fn holding(files: &[(&str, &str)]) -> Project {
    files.iter().fold(Project::new(), |project, (name, text)| project.file(name, text))
}

impl Project {
    /// The exit status, standard output and standard error.
    fn fmt(&self, arguments: &[&str], input: &str) -> (i32, String, String) {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let Run { status, stdout, stderr } =
            Run::of(self.ecko(&["fmt"]).args(arguments).stdin(stdin));
        (status.unwrap(), stdout, stderr)
    }
}

#[test]
fn formats_the_ecko_files_below_the_working_directory() {
    let project = holding(&[
        ("a.ecko", MESSY),
        ("lib/b.ecko", MESSY),
        ("c.ecko", TIDY),
        ("d.txt", MESSY),
        ("vendor/e.ecko", MESSY),
    ]);
    let modified = || fs::metadata(project.path("c.ecko")).unwrap().modified().unwrap();
    let before = modified();
    let (status, _, said) = project.fmt(&[], "");
    assert_eq!(
        (status, said.replace('\\', "/").as_str()),
        (0, "formatted: a.ecko\nformatted: lib/b.ecko\n3 file(s): 2 formatted, 0 with errors\n")
    );
    assert_eq!(
        ["a.ecko", "lib/b.ecko", "d.txt", "vendor/e.ecko"].map(|name| project.read(name)),
        [TIDY, TIDY, MESSY, MESSY]
    );
    assert_eq!(modified(), before);
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 5, "no temporary file is left");
}

#[test]
fn check_names_the_files_and_changes_none() {
    let project = holding(&[("a.ecko", MESSY), ("b.ecko", TIDY)]);
    let (status, _, said) = project.fmt(&["--check"], "");
    assert_eq!(
        (status, said.as_str()),
        (1, "not formatted: a.ecko\n2 file(s): 1 not formatted, 0 with errors\n")
    );
    assert_eq!(project.read("a.ecko"), MESSY);
    assert_eq!(project.fmt(&["--check", "b.ecko"], "").0, 0);
}

#[test]
fn standard_input_goes_to_standard_output() {
    let project = holding(&[]);
    assert_eq!(project.fmt(&["-"], MESSY), (0, TIDY.into(), String::new()));
    assert_eq!(project.fmt(&["--check", "-"], TIDY), (0, String::new(), String::new()));
    assert_eq!(
        project.fmt(&["--check", "-"], MESSY),
        (1, String::new(), "not formatted: <stdin>\n".into())
    );
    let (status, output, said) = project.fmt(&["-"], "f(1 2)");
    assert_eq!((status, output.as_str()), (1, ""));
    assert!(said.contains("<stdin>:1:5"), "{said}");
}

#[test]
fn a_broken_file_is_left_alone_and_the_rest_are_formatted() {
    let project = holding(&[("a.ecko", "x=(1"), ("b.ecko", MESSY)]);
    let (status, _, said) = project.fmt(&[], "");
    assert!(status == 1 && said.contains("a.ecko:1:3"), "{said}");
    assert_eq!([project.read("a.ecko"), project.read("b.ecko")], ["x=(1", TIDY]);
}

#[test]
fn a_wrong_call_has_status_2() {
    let project = holding(&[("a.ecko", MESSY)]);
    for arguments in [["a.ecko", "missing.ecko"], ["a.ecko", "-"]] {
        assert_eq!(project.fmt(&arguments, "").0, 2);
    }
    assert_eq!(project.read("a.ecko"), MESSY);
}

#[test]
fn a_byte_order_mark_and_the_line_ends_are_kept() {
    for end in ["\r\n", "\r"] {
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', end));
        let project = holding(&[("a.ecko", &saved(MESSY))]);
        assert_eq!(project.fmt(&[], "").0, 0);
        assert_eq!(project.read("a.ecko"), saved(TIDY));
        assert_eq!(project.fmt(&["--check"], "").0, 0);
    }
}

#[test]
fn utf16_and_read_only_files_are_left_alone() {
    let project = holding(&[("locked.ecko", MESSY)]);
    let wide: Vec<u8> =
        format!("\u{feff}{MESSY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(project.path("wide.ecko"), &wide).unwrap();
    let mut permissions = fs::metadata(project.path("locked.ecko")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(project.path("locked.ecko"), permissions).unwrap();
    let (status, _, said) = project.fmt(&[], "");
    assert!(
        status == 1
            && said.contains("locked.ecko: it is read-only")
            && said.contains("wide.ecko is UTF-16"),
        "{said}"
    );
    assert_eq!(project.read("locked.ecko"), MESSY);
    assert_eq!(fs::read(project.path("wide.ecko")).unwrap(), wide);
}

#[cfg(unix)]
#[test]
fn permissions_and_symbolic_links_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = holding(&[("bin/tool", MESSY)]);
    fs::set_permissions(project.path("bin/tool"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("bin/tool", project.path("link.ecko")).unwrap();
    assert_eq!(project.fmt(&["link.ecko"], "").0, 0);
    assert!(project.path("link.ecko").is_symlink());
    assert_eq!(project.read("bin/tool"), TIDY);
    assert_eq!(fs::metadata(project.path("bin/tool")).unwrap().permissions().mode() & 0o777, 0o750);
}
