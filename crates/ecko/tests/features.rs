//! What holds whichever Cargo features are on. It is a test program of its own, since the others
//! need the whole library.

use ecko::{Capability, Engine, ErrorKind};

fn refusal(engine: &mut Engine, code: &str) -> Option<String> {
    engine.eval::<()>(code).err().map(|error| error.message().to_owned())
}

#[test]
fn the_language_is_whole() {
    let code = r#"import std.json
        import std.math
        type Mood = Glad | Sad
        async fn twice(n: Int) = n * 2
        let mood: Mood = ai[Mood] "How do you feel?"
        json.encode([await twice(1), pmap([4], math.sqrt), json_decode("[1]"), 0.1m + 0.2m, b"a"])"#;
    let result: String = Engine::builder().mock_ai().build().eval(code).unwrap();
    assert_eq!(result, r#"[2,[2.0],[1],0.3,"YQ=="]"#);
}

#[test]
fn what_is_left_out_names_its_feature() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let mut engine = Engine::builder().allow(Capability::FsRead).build();
    engine.set("file", file).unwrap();
    for (code, name, feature) in [
        ("import std.re", "std.re", "re"),
        ("import std.str { upper }", "std.str", "str"),
        ("import std.os", "std.os", "system"),
        ("import std.http", "std.http", "net"),
        ("read_file(file)", "`read_file`", "system"),
        ("tokens(\"a\")", "`tokens`", "tokens"),
    ] {
        // Any crate in a build can turn a feature on, so only the smallest build is sure to lack one.
        let lacks = format!(
            "{name} is not built into this program: it needs the Cargo feature `{feature}` of `ecko`"
        );
        let refused = refusal(&mut engine, code);
        if cfg!(feature = "library") && feature != "net" {
            assert_eq!(refused, None);
        } else if !cfg!(feature = "net") {
            assert_eq!(refused, Some(lacks));
        }
    }
}

#[test]
fn a_withheld_module_cannot_be_imported() {
    let supply = |_: &str, _: &str| {
        Ok(Some(ecko::ModuleText { name: "a".into(), code: "export * from std.math".into() }))
    };
    let mut engine =
        Engine::builder().withhold("std.math").withhold("std.os").loader(supply).build();
    for code in ["import std.math", "import std.math { sqrt }", "import helper"] {
        let error = engine.eval::<()>(code).unwrap_err();
        let message = "std.math is withheld by the program that runs this script";
        assert_eq!((error.kind(), error.message()), (ErrorKind::Compile, message));
    }
    assert_eq!(refusal(&mut engine, "import std.json"), None);
}

#[test]
#[should_panic(expected = "give a module's whole name")]
fn withholding_no_module_is_a_mistake() {
    Engine::builder().withhold("os");
}
