//! Links a release build for Linux so that it starts, and forks, with few page faults.
//!
//! Each measure is taken only if a trial link succeeds with it. `ECKO_LINK=plain` turns all off.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The functions that common runs use, the commonest first. `ecko-bench --write-order` makes it.
const ORDER: &str = "link/order.txt";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={ORDER}");
    println!("cargo::rerun-if-env-changed=ECKO_LINK");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    if !variable("TARGET").ends_with("-linux-gnu")
        || variable("PROFILE") != "release"
        || variable("ECKO_LINK") == "plain"
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return Ok(());
    }
    let mut link = Link { scratch: variable("OUT_DIR").into(), arguments: Vec::new() };
    // A relocatable binary patches every table of pointers before it starts, and each test process then
    // copies those pages. The heap and the stack are still placed at random.
    link.adopt(&["-no-pie"])?;
    if link.adopt(&["-static", &format!("-L{}", static_libraries(&link.scratch)?.display())])? {
        println!("cargo::rustc-cfg=static_glibc");
        println!("cargo::rustc-link-arg-bins=-Wl,--wrap=getaddrinfo,--wrap=getpwuid_r");
    }
    // A fault maps all that lies near it in the file, so what is used together has to lie together.
    link.adopt(&[
        &format!("-Wl,--symbol-ordering-file={}", Path::new(ORDER).canonicalize()?.display()),
        "-Wl,--no-warn-symbol-ordering",
        &format!("-Wl,-T,{}", layout(&link.scratch)?.display()),
    ])?;
    // Linux may cache a file that was written in one go in pieces of 2 MB, and then maps those whole.
    link.adopt(&["-Wl,--mmap-output-file,--image-base=0x210000"])?;
    link.arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    Ok(())
}

struct Link {
    scratch: PathBuf,
    arguments: Vec<String>,
}

impl Link {
    /// Adds `more` to the linker's arguments if an empty program links with them.
    fn adopt(&mut self, more: &[&str]) -> io::Result<bool> {
        let source = self.scratch.join("trial.rs");
        fs::write(&source, "fn main() {}")?;
        let arguments = self.arguments.iter().map(String::as_str).chain(more.iter().copied());
        let trial = Command::new(variable("RUSTC"))
            .args(["--target", &variable("TARGET"), "--out-dir"])
            .args([&self.scratch, &source])
            .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
            .args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
            .args(arguments.map(|argument| format!("-Clink-arg={argument}")))
            .output()?;
        if trial.status.success() {
            self.arguments.extend(more.iter().map(|argument| argument.to_string()));
        }
        Ok(trial.status.success())
    }
}

/// A directory in which the shared libraries that Rust asks for stand for their archives.
fn static_libraries(scratch: &Path) -> io::Result<PathBuf> {
    let directory = scratch.join("static");
    fs::create_dir_all(&directory)?;
    for name in ["libc.so", "libm.so", "libgcc_s.so"] {
        fs::write(directory.join(name), "GROUP(libc.a libm.a libgcc_eh.a libgcc.a)")?;
    }
    Ok(directory)
}

/// A linker script that gathers what the listed functions are likely to need: their constants, and their
/// other instances. The hash in a name changes with the compiler and the dependencies, and then this
/// is the order that is left.
fn layout(scratch: &Path) -> io::Result<PathBuf> {
    let order = fs::read_to_string(ORDER)?;
    let stems: BTreeSet<_> = order.lines().filter_map(stem).chain(["_R"]).collect();
    let sections = |prefixes: [&str; 2]| -> String {
        stems.iter().flat_map(|stem| prefixes.map(|prefix| format!("{prefix}.{stem}* "))).collect()
    };
    let code = sections([".text", ".text.unlikely"]);
    let tables = sections([".rodata", ".rodata..Lswitch.table"]);
    let script = format!(
        "SECTIONS {{ .text.common : {{ *(.text .text.avx* .text.evex* {code}) }} }} INSERT AFTER .iplt;
        SECTIONS {{
            .rodata.common : {{
                *libc.a:*(.rodata)
                *(.rodata.cst* .rodata.str* .rodata..Lanon.*)
                *(.rodata._ZN*ecko* .rodata._ZN4core* .rodata._ZN3std* .rodata._ZN8simdutf8* {tables})
            }}
        }} INSERT BEFORE .gcc_except_table;"
    );
    let path = scratch.join("layout.ld");
    fs::write(&path, script).map(|()| path)
}

/// A Rust symbol without its hash.
fn stem(symbol: &str) -> Option<&str> {
    symbol.rsplit_once("17h").map(|(stem, _)| stem).filter(|stem| stem.starts_with("_ZN"))
}
