//! Holds output back, in bounded memory.

use std::collections::VecDeque;

const HALF: usize = 32 * 1024;

/// The start and the end of a stream of any length.
#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HALF - self.head.len()));
        self.head.extend(head);
        let (skipped, tail) = rest.split_at(rest.len().saturating_sub(HALF));
        let displaced = (self.tail.len() + tail.len()).saturating_sub(HALF);
        self.tail.drain(..displaced);
        self.tail.extend(tail);
        self.left_out += skipped.len() + displaced;
    }

    /// What was kept, with a line that stands for the rest.
    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = self.head;
        if self.left_out > 0 {
            if !bytes.ends_with(b"\n") {
                bytes.push(b'\n');
            }
            bytes.extend(format!("... {} more bytes\n", self.left_out).bytes());
        }
        bytes.extend(self.tail);
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_however_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [0, HALF, 2 * HALF, 2 * HALF + 1, 9 * HALF] {
            let all: Vec<u8> = (0..length).map(|_| random.alphabetic() as u8).collect();
            let mut capture = Capture::default();
            all.chunks(random.usize(1..3 * HALF)).for_each(|chunk| capture.push(chunk));
            let expected = match length.saturating_sub(2 * HALF) {
                0 => all,
                more => {
                    let line = format!("\n... {more} more bytes\n");
                    [&all[..HALF], line.as_bytes(), &all[length - HALF..]].concat()
                }
            };
            assert!(capture.into_bytes() == expected, "{length} bytes");
        }
    }
}
