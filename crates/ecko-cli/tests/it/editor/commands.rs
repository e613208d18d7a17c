//! `ecko init`, `ecko completions`, and `ecko` alone without a terminal.

use std::fs::File;

use crate::project::{Project, Run, names_in};

#[test]
fn a_new_project_passes_every_command() {
    let project = Project::new();
    Run::of(&mut project.ecko(&["init", "new/shop"])).exits(0).complains("in new/shop");
    let run = |arguments| Run::of(project.ecko(arguments).current_dir(project.path("new/shop")));
    assert_eq!(run(&["test"]).exits(0).passed(), ["greets by name"]);
    run(&["check", "--strict"]).exits(0);
    run(&["fmt", "--check"]).exits(0);
}

#[test]
fn init_never_overwrites() {
    let project = Project::new().and("main.ecko", "mine");
    Run::of(&mut project.ecko(&["init"])).exits(1).complains("main.ecko already exists");
    assert_eq!(project.read("main.ecko"), "mine");
    assert_eq!(names_in(project.path("")), ["main.ecko"]);

    let project = Project::new().and("tests", "a file");
    Run::of(&mut project.ecko(&["init"])).exits(1).complains("can't make tests");
    assert_eq!(names_in(project.path("")), ["tests"]);
}

#[test]
fn completions_name_commands_and_options() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        Run::of(&mut project.ecko(&["completions", shell])).exits(0).has("lsp").has("fail-fast");
    }
    Run::of(&mut project.ecko(&["completions", "dos"])).exits(2).complains("bash");
}

#[test]
fn input_that_is_no_terminal_is_a_script() {
    let project = Project::new().and("input", "1 + 1\nprint(\"only this\")");
    let input = File::open(project.path("input")).unwrap();
    Run::of(project.ecko(&[]).stdin(input)).exits(0).prints("only this\n");
}
