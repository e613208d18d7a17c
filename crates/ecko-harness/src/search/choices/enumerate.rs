//! Visits every list of choices once, simplest first.
//!
//! A run takes the simplest value wherever its script has ended. Each other value of those choices
//! is the end of another script. So paths come in the order of how often they depart from the
//! simplest, except that a value which its site has never had goes first. That way a search that has
//! to stop early has still tried each single value.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::record::{Choice, Record};

/// Of a run that was cut off, only so many choices are varied.
const VARIED_IF_CUT: usize = 16;

/// The choices of an earlier run up to `position`, and then `value`.
struct Path {
    earlier: Rc<[Choice]>,
    position: usize,
    value: i64,
}

pub(crate) struct Paths {
    novel: VecDeque<Path>,
    others: VecDeque<Path>,
    /// Each site with each value that has been taken there, or is queued as novel.
    known: HashSet<(u64, i64)>,
    /// `None` for the first path.
    current: Option<Path>,
    /// No more paths are queued than can be run.
    capacity: usize,
    has_dropped: bool,
    has_strayed: bool,
}

impl Paths {
    /// The first path has the empty script.
    pub fn new(capacity: usize) -> Paths {
        Paths {
            novel: VecDeque::new(),
            others: VecDeque::new(),
            known: HashSet::new(),
            current: None,
            capacity,
            has_dropped: false,
            has_strayed: false,
        }
    }

    /// Takes in the run of the latest script, and queues the paths that branch off it.
    pub fn add(&mut self, record: &Record, was_cut: bool) {
        let choices: Rc<[Choice]> = record.choices.as_slice().into();
        let start = self.current.as_ref().map_or(0, |path| path.position + 1);
        if let Some(Path { earlier, .. }) = &self.current {
            let question = |choice: &Choice| (choice.site, choice.low, choice.high);
            let asked = choices.iter().take(start).map(question);
            self.has_strayed |= !asked.eq(earlier[..start].iter().map(question));
        }
        let varied = if was_cut { VARIED_IF_CUT } else { usize::MAX };
        for (position, choice) in choices.iter().enumerate().skip(start).take(varied) {
            self.known.insert((choice.site, choice.value));
            for value in (choice.low..=choice.high).filter(|value| *value != choice.value) {
                let path = Path { earlier: choices.clone(), position, value };
                if self.known.insert((choice.site, value)) {
                    self.novel.push_back(path);
                } else if self.others.len() < self.capacity {
                    self.others.push_back(path);
                } else {
                    self.has_dropped = true;
                }
            }
        }
    }

    /// The script of the next path.
    pub fn next_script(&mut self) -> Option<Vec<i64>> {
        let path = self.novel.pop_front().or_else(|| self.others.pop_front())?;
        let Path { earlier, position, value } = self.current.insert(path);
        Some(earlier[..*position].iter().map(|choice| choice.value).chain([*value]).collect())
    }

    /// Whether no path is left out.
    pub fn is_exhausted(&self) -> bool {
        self.novel.is_empty() && self.others.is_empty() && !self.has_dropped
    }

    /// Whether every value that has come up has been taken at its site at least once.
    pub fn has_tried_each_value(&self) -> bool {
        self.novel.is_empty()
    }

    /// Whether the same choices once led to different questions, so that paths may have been missed.
    pub fn has_strayed(&self) -> bool {
        self.has_strayed
    }
}

#[cfg(test)]
mod tests {
    use super::super::Source;
    use super::super::record::hash;
    use super::*;

    /// A random tree: how many ways there are after these choices, or 0 at a leaf.
    fn ways(seed: u64, path: &[u8]) -> usize {
        if path.len() == 6 { 0 } else { (hash(seed, path) >> 20) as usize % 5 }
    }

    fn leaves(seed: u64, path: Vec<u8>) -> Vec<Vec<u8>> {
        match ways(seed, &path) {
            0 => vec![path],
            count => (0..count as u8)
                .flat_map(|way| leaves(seed, [&path[..], &[way]].concat()))
                .collect(),
        }
    }

    #[test]
    fn every_path_of_a_tree_is_taken_once() {
        for seed in 0..100 {
            let (mut paths, mut source, mut taken) =
                (Paths::new(usize::MAX), Source::default(), Vec::new());
            let mut script = Some(Vec::new());
            while let Some(values) = script {
                source.restart(&values, usize::MAX);
                let mut path = Vec::new();
                while let count @ 1.. = ways(seed, &path) {
                    source.site = path.len() as u64;
                    path.push(source.branch(count).unwrap() as u8);
                }
                taken.push(path);
                paths.add(&source.record, false);
                script = paths.next_script();
            }
            taken.sort();
            assert_eq!(taken, leaves(seed, Vec::new()));
            assert!(paths.is_exhausted() && !paths.has_strayed());
        }
    }
}
