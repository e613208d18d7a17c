//! Random choices that lean towards those on which code tends to fail.
//!
//! Each run has a temper of its own (how large its numbers and lists are, how many edge values it
//! has), since a mixture of such runs reaches more than any one distribution does. That is swarm
//! testing (Groce and others, ISSTA 2012). Only fixed-width numbers are drawn, so that a seed gives
//! the same run on every machine.

use fastrand::Rng;

/// The first runs are mostly made of edge values.
const EARLY_RUNS: u64 = 40;
/// How many of a run's numbers and texts can come again.
const REMEMBERED: usize = 32;

const AWKWARD_TEXTS: [&str; 20] = [
    "",
    " ",
    "\n",
    "\r\n",
    "\t",
    "\0",
    "0",
    "-1",
    "1e3",
    "null",
    "true",
    "\"",
    "'",
    "\\",
    "a,b",
    "{x}",
    "../a",
    "e\u{301}",
    "İß",
    "👩‍👧",
];
const AWKWARD_CHARACTERS: [char; 16] = [
    ' ', '\n', '\t', '\r', '\0', '"', '\\', 'é', 'ß', 'İ', '\u{301}', '\u{a0}', '\u{feff}', 'א',
    '字', '😀',
];

pub(crate) struct Sampler {
    rng: Rng,
    runs: u64,
    /// Of 256 values, how many are edge values.
    edge_share: u8,
    /// How many bits the run's numbers have.
    bits: u32,
    /// Whether a bounded number is spread over its whole range.
    is_spread: bool,
    longest: u64,
    /// How many more values may lie inside one of their own type.
    nodes_left: u64,
    numbers: Vec<i64>,
    texts: Vec<String>,
}

impl Sampler {
    pub fn new(seed: u64) -> Sampler {
        Sampler {
            rng: Rng::with_seed(seed),
            runs: 0,
            edge_share: 0,
            bits: 0,
            is_spread: false,
            longest: 0,
            nodes_left: 0,
            numbers: Vec::new(),
            texts: Vec::new(),
        }
    }

    pub(super) fn begin_run(&mut self) {
        self.runs += 1;
        let is_early = self.runs <= EARLY_RUNS;
        self.edge_share = if is_early { self.pick(&[0, 160]) } else { self.pick(&[0, 0, 12, 64]) };
        self.bits = self.pick(&[2, 2, 4, 4, 7, 10, 16, 32, 63]);
        self.is_spread = self.rng.bool();
        let longest = if self.chance(8) { 60 } else { self.pick(&[2, 4, 6, 10, 10, 16]) };
        self.longest = longest.min(self.runs);
        self.nodes_left = self.rng.u64(..=3 * self.longest);
        self.numbers.clear();
        self.texts.clear();
    }

    /// True `share` times in 256.
    pub fn chance(&mut self, share: u8) -> bool {
        self.rng.u8(..) < share
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.rng.u32(..all.len() as u32) as usize].clone()
    }

    pub fn uniform(&mut self, low: i64, high: i64) -> i64 {
        self.rng.i64(low..=high)
    }

    pub fn wants_edge(&mut self) -> bool {
        self.chance(self.edge_share)
    }

    #[inline(always)]
    pub fn number(&mut self, low: i64, high: i64) -> i64 {
        let origin = 0.clamp(low, high);
        let value = if matches!(EARLY_RUNS.checked_sub(self.runs), Some(0 | 1)) {
            // The last early runs make sure of the extremes.
            if self.runs == EARLY_RUNS { low } else { high }
        } else if self.wants_edge() {
            let power = 1 << self.pick(&[7, 8, 15, 16, 31, 32, 53]);
            let round = self.pick(&[10, 100, 100, 1000]);
            let edge = self.pick(&[origin, origin, low, high, power, -power, round]);
            edge.saturating_add(self.pick(&[0, 0, 1, -1]))
        } else if !self.numbers.is_empty() && self.chance(40) {
            let earlier = self.numbers[self.rng.u32(..self.numbers.len() as u32) as usize];
            let near = earlier.saturating_add(self.pick(&[0, 0, 0, 0, 1, -1, 2, -3]));
            if self.chance(32) { near.saturating_neg() } else { near }
        } else if self.is_spread && (low, high) != (i64::MIN, i64::MAX) {
            self.uniform(low, high)
        } else {
            let size = (self.rng.u64(..) >> (64 - self.bits)) as i64;
            let is_negative = high == origin || low < origin && self.chance(80);
            origin.saturating_add(if is_negative { -size } else { size })
        };
        let value = if (low..=high).contains(&value) { value } else { self.uniform(low, high) };
        if self.numbers.len() < REMEMBERED {
            self.numbers.push(value);
        }
        value
    }

    /// The length of a list. Lists get shorter as a run gets larger, so nested ones stay small.
    pub fn length(&mut self, min: usize, max: usize) -> usize {
        let room = (max - min) as u64;
        if room <= 1000 && self.wants_edge() {
            return self.pick(&[min, max]);
        }
        let more = self.rng.u64(..=room.min(self.longest));
        self.longest -= more / 8;
        min + more as usize
    }

    /// Whether a value inside one of its own type may have others inside it.
    pub fn may_grow(&mut self) -> bool {
        self.nodes_left = self.nodes_left.saturating_sub(1);
        self.nodes_left > 0
    }

    pub fn text(&mut self) -> String {
        if self.wants_edge() {
            return self.pick(&AWKWARD_TEXTS).to_owned();
        }
        if !self.texts.is_empty() && self.chance(48) {
            return self.texts[self.rng.u32(..self.texts.len() as u32) as usize].clone();
        }
        let longest = if self.chance(6) { 300 } else { self.longest };
        let length = self.rng.u64(..=longest);
        let text: String = (0..length).map(|_| self.character()).collect();
        if self.texts.len() < REMEMBERED {
            self.texts.push(text.clone());
        }
        text
    }

    fn character(&mut self) -> char {
        let bits = self.bits;
        match bits {
            _ if self.wants_edge() => self.pick(&AWKWARD_CHARACTERS),
            ..=2 => self.pick(&['a', 'b', 'A', ' ']),
            3..=4 => self.rng.alphanumeric(),
            63 if self.chance(64) => self.rng.char(..),
            _ => self.rng.char(' '..='~'),
        }
    }
}
