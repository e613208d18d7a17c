//! Blocks of any length and nesting do each statement once and in order, wherever lowering cuts them.

use ecko::Engine;
use fastrand::Rng;

/// Writes a program, and works out its result as it goes.
struct Writer {
    random: Rng,
    text: String,
    x: i64,
    /// Whether a `break` has been reached.
    has_left: bool,
}

impl Writer {
    fn block(&mut self, depth: u32, runs: bool) {
        for _ in 0..self.random.usize(..[4, 12, 50][depth as usize]) {
            let (runs, k) = (runs && !self.has_left, self.random.i64(0..1000));
            if depth > 0 && self.random.u8(..4) == 0 {
                self.text += "if x % 2 == 0 and not (x % 3 == 0) or x % 5 == 0 {\n";
                let holds = self.x % 2 == 0 && self.x % 3 != 0 || self.x % 5 == 0;
                self.block(depth - 1, runs && holds);
                self.text += "} else {\n";
                self.block(depth - 1, runs && !holds);
                self.text += "}\n";
            } else if self.random.u8(..40) == 0 {
                self.text += "if x % 3 == 0 { break }\n";
                self.has_left |= runs && self.x % 3 == 0;
            } else {
                self.text += &format!("x = (x * 31 + {k}) % 1000003\n");
                self.x = if runs { (self.x * 31 + k) % 1_000_003 } else { self.x };
            }
        }
    }
}

#[test]
fn every_statement_runs_in_its_turn() {
    for seed in 0..60 {
        let mut writer =
            Writer { random: Rng::with_seed(seed), text: String::new(), x: 1, has_left: false };
        writer.block(2, true);
        let Writer { text, x, .. } = writer;
        // Without a loop, the second call is speculative.
        let body = match text.contains("break") {
            true => format!("for _ in 0..1 {{\n{text}}}\n"),
            false => text,
        };
        let code = format!("fn f() {{\nmut x = 1\n{body}x\n}}\n[f(), f()]");
        assert_eq!(Engine::new().eval::<Vec<i64>>(&code).unwrap(), [x, x], "{code}");
    }
}
