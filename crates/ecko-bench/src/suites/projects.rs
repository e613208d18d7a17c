//! Projects for the `runner` and `watch` suites, each in Ecko and line for line in TypeScript.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

pub const CASES_PER_FILE: usize = 20;
/// How long each part of a module is: a table and three functions.
const LINES_PER_PART: usize = 25;

#[derive(Clone, Copy)]
pub enum Language {
    Ecko,
    TypeScript,
}

/// Modules in `src`, and in `tests` files that take turns at importing one of them.
pub struct Project {
    modules: usize,
    lines_per_module: usize,
    pub test_files: usize,
}

impl Project {
    /// In the second, a test file reaches 19 modules on average. In both, all reach the first.
    pub const ALL: [(&str, Project); 2] = [
        (
            "200 files over one module",
            Project { modules: 1, lines_per_module: 3000, test_files: 200 },
        ),
        (
            "500 files over 100 modules",
            Project { modules: 100, lines_per_module: 100, test_files: 500 },
        ),
    ];

    pub fn write(&self, root: &Path, language: Language) -> io::Result<()> {
        fs::create_dir_all(root.join("src"))?;
        fs::create_dir_all(root.join("tests"))?;
        for module in 0..self.modules {
            fs::write(root.join(language.module_path(module)), self.module(language, module))?;
        }
        (0..self.test_files).try_for_each(|file| {
            fs::write(root.join(language.test_path(file)), self.tests(language, file))
        })
    }

    fn parts(&self) -> usize {
        self.lines_per_module / LINES_PER_PART
    }

    pub fn module(&self, language: Language, module: usize) -> String {
        let imported = imports_of(module);
        let mut text: String = imported.iter().map(|other| language.import(".", *other)).collect();
        for part in 0..self.parts() {
            // Each part asks one of the imports for its fee.
            let fee = match imported.iter().nth(part % imported.len().max(1)) {
                Some(other) => format!("m{other}.fee_{part}(sum)"),
                None => format!("fee_{part}(sum)"),
            };
            text.push_str(
                &language.part().replace("FEE", &fee).replace("NUMBER", &part.to_string()),
            );
        }
        text
    }

    pub fn tests(&self, language: Language, file: usize) -> String {
        let module = file % self.modules;
        let case = |number: usize| {
            let part = (file / self.modules + number / 5) % self.parts();
            let (price, count) = (number + 3, file % 7 + 1);
            let (call, expected) = match number % 3 {
                0 => (format!("fee_{part}({})", price * 9), fee(price * 9, part).to_string()),
                1 => (
                    format!("label_{part}(\" tea \", {price})"),
                    format!("\"TEA-{part}: {price}\""),
                ),
                _ => {
                    let order = format!("[{{ price: {price}, count: {count} }}]");
                    let sum = price * count;
                    (format!("total_{part}({order})"), (sum + fee(sum, part)).to_string())
                }
            };
            language.case(&format!("case {number}"), &format!("m{module}.{call}"), &expected)
        };
        let cases: String = (0..CASES_PER_FILE).map(case).collect();
        [language.test_import(), &language.import("../src", module), &cases].concat()
    }
}

fn imports_of(module: usize) -> BTreeSet<usize> {
    [module * 4 / 5, module / 2, module / 3].into_iter().filter(|other| *other < module).collect()
}

fn fee(sum: usize, part: usize) -> usize {
    match sum {
        100.. => 0,
        50.. => 2,
        _ => 5 + part,
    }
}

impl Language {
    pub fn module_path(self, module: usize) -> String {
        match self {
            Language::Ecko => format!("src/m{module}.ecko"),
            Language::TypeScript => format!("src/m{module}.ts"),
        }
    }

    pub fn test_path(self, file: usize) -> String {
        match self {
            Language::Ecko => format!("tests/f{file}_test.ecko"),
            Language::TypeScript => format!("tests/f{file}.test.ts"),
        }
    }

    fn import(self, directory: &str, module: usize) -> String {
        match self {
            Language::Ecko => format!("import \"{directory}/m{module}.ecko\" as m{module}\n"),
            Language::TypeScript => {
                format!("import * as m{module} from \"{directory}/m{module}.ts\";\n")
            }
        }
    }

    pub fn test_import(self) -> &'static str {
        match self {
            Language::Ecko => "import std.test\n",
            Language::TypeScript => "import { expect, test } from \"bun:test\";\n",
        }
    }

    pub fn case(self, name: &str, actual: &str, expected: &str) -> String {
        match self {
            Language::Ecko => {
                format!("test.case(\"{name}\", fn() {{\n    test.eq({actual}, {expected})\n}})\n")
            }
            Language::TypeScript => {
                format!("test(\"{name}\", () => {{\n  expect({actual}).toBe({expected});\n}});\n")
            }
        }
    }

    fn part(self) -> &'static str {
        match self {
            Language::Ecko => ECKO_PART,
            Language::TypeScript => TYPESCRIPT_PART,
        }
    }
}

const ECKO_PART: &str = r#"
let RATES_NUMBER = { free_from: 100, reduced_from: 50, full: 5 + NUMBER }

## What it costs to send an order.
export fn fee_NUMBER(sum: Int) -> Int {
    if sum >= RATES_NUMBER.free_from {
        return 0
    }
    if sum >= RATES_NUMBER.reduced_from { 2 } else { RATES_NUMBER.full }
}

## What an order costs in all.
export fn total_NUMBER(lines: List<Map<String, Int>>) -> Int {
    mut sum = 0
    for line in lines {
        sum += line.price * line.count
    }
    sum + FEE
}

## A line of the receipt.
export fn label_NUMBER(name: String, price: Int) -> String {
    let code = upper(trim(name))
    "{code}-NUMBER: {price}"
}
"#;

const TYPESCRIPT_PART: &str = r#"
const RATES_NUMBER = { free_from: 100, reduced_from: 50, full: 5 + NUMBER };

/** What it costs to send an order. */
export function fee_NUMBER(sum: number): number {
  if (sum >= RATES_NUMBER.free_from) {
    return 0;
  }
  return sum >= RATES_NUMBER.reduced_from ? 2 : RATES_NUMBER.full;
}

/** What an order costs in all. */
export function total_NUMBER(lines: Record<string, number>[]): number {
  let sum = 0;
  for (const line of lines) {
    sum += line.price * line.count;
  }
  return sum + FEE;
}

/** A line of the receipt. */
export function label_NUMBER(name: string, price: number): string {
  const code = name.trim().toUpperCase();
  return `${code}-NUMBER: ${price}`;
}
"#;
