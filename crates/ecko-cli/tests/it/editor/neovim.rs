//! The set-up for Neovim, with Neovim as the client.

use std::path::Path;

use crate::project::{Project, Run};

#[test]
#[ignore = "needs nvim 0.11 or later on the PATH"]
fn neovim_shows_a_diagnostic_a_hover_a_definition_a_format_and_a_failure() {
    let project = Project::new();
    Run::of(&mut project.ecko(&["init"])).exits(0);
    project.write("session.lua", include_str!("neovim.lua"));
    let set_up = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ecko-lsp/editors/neovim/ecko.lua");
    let mut command = project.command("nvim", &["--headless", "--clean", "-l", "session.lua"]);
    Run::of(command.arg(set_up).env("XDG_STATE_HOME", project.cache())).exits(0).prints(
        r#"
diagnostic: under `gret`: unknown name `gret`
hover: A greeting for `name`.
definition: main.ecko, at `greet(name`
format: print("😀", greet("a"))
failure: under `test.eq(greet("Ecko"), "Hello, Ecko!")`: greets by name: expected "Hello, Ecko!", got "Bye, Ecko!"
mended: 0 diagnostics
"#,
    );
}
