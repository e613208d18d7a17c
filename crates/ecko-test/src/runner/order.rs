//! Puts the events of files that run at once into the order of the files.
//!
//! The first unfinished file's events pass straight through. The others wait, in memory up to a
//! fixed amount and beyond it in one temporary file, so that neither memory nor descriptors grow
//! with the run.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem;

use ecko_events::event::Event;
use ecko_events::protocol;

const MEMORY_LIMIT: usize = 4 * 1024 * 1024;

pub(super) struct Order {
    /// The index of the first unfinished file, to which `waiting[0]` belongs.
    first: usize,
    waiting: VecDeque<Backlog>,
    /// Whether a file that reports no case is left out, with what it printed.
    hides_caseless: bool,
    in_memory: usize,
    spill: Option<File>,
}

/// The events of one file that have not been passed on.
#[derive(Default)]
struct Backlog {
    /// The offset and length of each part in the spill file. They come before `encoded`.
    spilled: Vec<(u64, usize)>,
    encoded: Vec<u8>,
    started: bool,
    finished: bool,
}

impl Order {
    pub fn new(hides_caseless: bool) -> Order {
        Order { first: 0, waiting: VecDeque::new(), hides_caseless, in_memory: 0, spill: None }
    }

    /// Takes an event of file `index`, and passes on every event whose turn has come.
    pub fn push(
        &mut self,
        index: usize,
        event: Event,
        pass: &mut impl FnMut(usize, &Event),
    ) -> io::Result<()> {
        let position = index - self.first;
        if self.waiting.len() <= position {
            self.waiting.resize_with(position + 1, Backlog::default);
        }
        let backlog = &mut self.waiting[position];
        backlog.started |= matches!(event, Event::FileStarted);
        backlog.finished |= matches!(event, Event::FileFinished { .. });

        if position == 0 && (backlog.started || !self.hides_caseless) {
            self.release_first(pass)?;
            pass(index, &event);
        } else {
            let before = backlog.encoded.len();
            protocol::encode(&event, &mut backlog.encoded);
            self.in_memory += backlog.encoded.len() - before;
            if self.in_memory > MEMORY_LIMIT {
                self.spill_all()?;
            }
        }

        while let Some(done) = self.waiting.pop_front_if(|backlog| backlog.finished) {
            self.in_memory -= done.encoded.len();
            self.first += 1;
            if self.waiting.front().is_some_and(|next| next.started || !self.hides_caseless) {
                self.release_first(pass)?;
            }
        }
        Ok(())
    }

    fn release_first(&mut self, pass: &mut impl FnMut(usize, &Event)) -> io::Result<()> {
        let backlog = &mut self.waiting[0];
        if backlog.spilled.is_empty() && backlog.encoded.is_empty() {
            return Ok(());
        }
        let mut replay = |mut encoded: Vec<u8>| {
            let mut events = Vec::new();
            protocol::decode_all(&mut encoded, &mut events)?;
            events.iter().for_each(|event| pass(self.first, event));
            io::Result::Ok(())
        };
        if let Some(spill) = &mut self.spill {
            for (offset, length) in mem::take(&mut backlog.spilled) {
                let mut encoded = vec![0; length];
                spill.seek(SeekFrom::Start(offset))?;
                spill.read_exact(&mut encoded)?;
                replay(encoded)?;
            }
        }
        self.in_memory -= backlog.encoded.len();
        replay(mem::take(&mut backlog.encoded))
    }

    fn spill_all(&mut self) -> io::Result<()> {
        let spill = match &mut self.spill {
            Some(spill) if self.waiting.iter().any(|backlog| !backlog.spilled.is_empty()) => spill,
            unused => unused.insert(tempfile::tempfile()?),
        };
        for backlog in self.waiting.iter_mut().filter(|backlog| !backlog.encoded.is_empty()) {
            let offset = spill.seek(SeekFrom::End(0))?;
            spill.write_all(&backlog.encoded)?;
            let length = mem::take(&mut backlog.encoded).len();
            backlog.spilled.push((offset, length));
            self.in_memory -= length;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ecko_events::event::{Output, Stream, Tally};

    fn label(event: &Event) -> usize {
        match event {
            Event::Output(output) => output.bytes.len(),
            Event::FileStarted => 0,
            _ => 1,
        }
    }

    #[test]
    fn any_interleaving_comes_out_in_file_order() {
        let mut random = fastrand::Rng::with_seed(5);
        for round in 0..20 {
            let hides_caseless = round % 2 == 0;
            let (mut files, mut expected) = (Vec::new(), Vec::new());
            for index in 0..6 {
                let output = |length| {
                    Event::Output(Output { stream: Stream::Stdout, bytes: vec![0; length] })
                };
                let mut events: VecDeque<_> =
                    (0..4).map(|_| output(random.usize(2..MEMORY_LIMIT / 3))).collect();
                let starts = random.bool();
                if starts {
                    events.insert(random.usize(..4), Event::FileStarted);
                }
                events.push_back(Event::FileFinished {
                    tally: Tally::default(),
                    duration: Default::default(),
                });
                if starts || !hides_caseless {
                    expected.extend(events.iter().map(|event| (index, label(event))));
                }
                files.push(events);
            }

            let (mut order, mut passed) = (Order::new(hides_caseless), Vec::new());
            while files.iter().any(|events| !events.is_empty()) {
                let index = random.usize(..files.len());
                if let Some(event) = files[index].pop_front() {
                    order
                        .push(index, event, &mut |index, event| passed.push((index, label(event))))
                        .unwrap();
                    assert!(order.in_memory <= MEMORY_LIMIT);
                }
            }
            assert_eq!(passed, expected);
            assert_eq!(order.in_memory, 0);
        }
    }
}
