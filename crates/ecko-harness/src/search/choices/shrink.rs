//! Looks for a simpler list of choices that fails in the same way.
//!
//! Each pass edits the best list so far and tries the result. Any list is a valid script, so an edit
//! needs to be likely, not right. A run is kept only if it is simpler, so shrinking always ends.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::record::{Choice, Kind, Label, Record, Span, compare, hash};

/// How many of the numbers that follow one are changed together with it.
const PAIR_WINDOW: usize = 8;
/// The longest stretch of choices that is dropped without knowing what it stands for.
const LONGEST_BLOCK: usize = 5;

/// The run of a script.
pub(crate) struct Attempt {
    pub record: Record,
    pub fails_alike: bool,
}

/// Runs a script that may make so many choices. `None` ends the shrinking.
type Run<'a> = dyn FnMut(&[i64], usize) -> Option<Attempt> + 'a;

/// Replaces `best` with the simplest failing run that it can find. `None` if `run` ended it early.
pub(crate) fn shrink(best: &mut Record, run: &mut Run) -> Option<()> {
    let mut shrinker = Shrinker { best, run, lengths: HashMap::new(), gains: 0 };
    loop {
        let before = shrinker.gains;
        shrinker.lower_counts()?;
        shrinker.drop_items()?;
        shrinker.hoist_values()?;
        shrinker.join_lists()?;
        shrinker.clear_spans()?;
        shrinker.lower_equals()?;
        shrinker.lower_each()?;
        shrinker.reorder()?;
        shrinker.lower_pairs()?;
        // These try much and seldom gain, so they wait until the rest is stuck.
        if shrinker.gains == before {
            shrinker.empty_values()?;
            shrinker.drop_and_renumber()?;
            shrinker.drop_with_sequels()?;
            shrinker.drop_blocks()?;
        }
        if shrinker.gains == before {
            return Some(());
        }
    }
}

struct Shrinker<'a, 'r> {
    best: &'a mut Record,
    run: &'a mut Run<'r>,
    /// How many choices each script that has been tried made, by its hash.
    lengths: HashMap<u64, usize>,
    gains: usize,
}

fn fingerprint(script: &[i64]) -> u64 {
    script.iter().fold(0, |sum, value| hash(sum, value.to_le_bytes()))
}

/// The value of `choice`, moved `distance` towards its origin.
fn lowered(choice: &Choice, distance: u128) -> i64 {
    (i128::from(choice.value) - choice.offset().signum() * distance as i128) as i64
}

impl Shrinker<'_, '_> {
    /// Whether `script` gave a new best, and how many choices it made.
    fn probe(&mut self, script: &[i64]) -> Option<(bool, usize)> {
        let key = fingerprint(script);
        if let Some(length) = self.lengths.get(&key) {
            return Some((false, *length));
        }
        let Attempt { record, fails_alike } = (self.run)(script, self.best.choices.len())?;
        let length = record.choices.len();
        self.lengths.extend([(key, length), (fingerprint(&record.values()), length)]);
        let is_gain = fails_alike && compare(&record.choices, &self.best.choices).is_lt();
        if is_gain {
            (*self.best, self.gains) = (record, self.gains + 1);
        }
        Some((is_gain, length))
    }

    /// Tries the best script with an edit.
    fn attempt(&mut self, edit: impl FnOnce(&mut Vec<i64>)) -> Option<bool> {
        let before = self.best.values();
        let mut script = before.clone();
        edit(&mut script);
        Some(script != before && self.probe(&script)?.0)
    }

    /// Calls `pass` with each position below `count`, which may fall meanwhile. It is called again
    /// with the same position for as long as it says that this has changed.
    fn for_each(
        &mut self,
        count: impl Fn(&Record) -> usize,
        mut pass: impl FnMut(&mut Self, usize) -> Option<bool>,
    ) -> Option<()> {
        let mut position = 0;
        while position < count(self.best) {
            position += usize::from(!pass(self, position)?);
        }
        Some(())
    }

    fn for_each_span(&mut self, pass: impl FnMut(&mut Self, usize) -> Option<bool>) -> Option<()> {
        self.for_each(|best| best.spans.len(), pass)
    }

    fn for_each_choice(
        &mut self,
        pass: impl FnMut(&mut Self, usize) -> Option<bool>,
    ) -> Option<()> {
        self.for_each(|best| best.choices.len(), pass)
    }

    /// Drops as many of the `units` as it can, in runs that halve in length. `count` is the position
    /// of a choice that says how many there are.
    fn drop_units(
        &mut self,
        units: impl Fn(&Record) -> Vec<Range<usize>>,
        count: Option<usize>,
    ) -> Option<()> {
        let mut size = units(self.best).len();
        while size > 0 {
            let mut end = usize::MAX;
            loop {
                let all = units(self.best);
                end = end.min(all.len());
                let start = end.saturating_sub(size);
                if start == end {
                    break;
                }
                self.attempt(|script| {
                    script.drain(all[start].start..all[end - 1].end);
                    if let Some(count) = count.and_then(|count| script.get_mut(count)) {
                        *count = count.saturating_sub((end - start) as i64);
                    }
                })?;
                end = start;
            }
            size = if size == 1 { 0 } else { size.div_ceil(2) };
        }
        Some(())
    }

    fn drop_items(&mut self) -> Option<()> {
        self.for_each_span(|this, list| {
            let items = |best: &Record| match best.spans.get(list) {
                Some(span) if span.label == Label::List => best.items(list),
                _ => Vec::new(),
            };
            this.drop_units(items, None).map(|()| false)
        })
    }

    /// Finds the numbers that a script uses as lengths, by the shorter run that one less gives. Such
    /// a number is lowered together with dropping what it counts.
    fn lower_counts(&mut self) -> Option<()> {
        self.for_each_choice(|this, at| {
            let (choice, length) = (this.best.choices[at], this.best.choices.len());
            if choice.kind != Kind::Asked || choice.offset() <= 0 || at + 1 == length {
                return Some(false);
            }
            let mut script = this.best.values();
            script[at] -= 1;
            let width = length - this.probe(&script)?.1;
            let units = |best: &Record| {
                let starts_here =
                    |span: &Span| span.label == Label::List && span.range.start == at + 1;
                if let Some(list) = best.spans.iter().position(starts_here) {
                    return best.items(list);
                }
                let count = best.choices.get(at).map_or(0, |count| count.value.max(0) as usize);
                let blocks = (0..count).map(|n| at + 1 + n * width..at + 1 + (n + 1) * width);
                blocks.take_while(|block| block.end <= best.choices.len()).collect()
            };
            if width > 0 {
                this.drop_units(units, Some(at))?;
            }
            Some(false)
        })
    }

    /// Puts a value in the place of one that holds it.
    fn hoist_values(&mut self) -> Option<()> {
        self.for_each_span(|this, at| {
            let outer = this.best.spans[at].clone();
            let inside =
                this.best.spans[at..].iter().take_while(|span| span.range.start < outer.range.end);
            let alike =
                inside.filter(|span| span.label == outer.label && span.label != Label::Item);
            let inner = alike.map(|span| span.range.clone());
            let is_part =
                |inner: &Range<usize>| inner.end <= outer.range.end && *inner != outer.range;
            for inner in inner.filter(is_part).collect::<Vec<_>>() {
                let hoist = |script: &mut Vec<i64>| {
                    script.drain(inner.end..outer.range.end);
                    script.drain(outer.range.start..inner.start);
                };
                if this.attempt(hoist)? {
                    return Some(true);
                }
            }
            Some(false)
        })
    }

    /// Makes one list of two, by dropping the end of the first and the start of the next item.
    fn join_lists(&mut self) -> Option<()> {
        self.for_each_choice(|this, at| {
            let flags = this.best.choices[at..].iter().take(2).filter(|it| it.kind == Kind::More);
            Some(
                flags.map(|flag| flag.value).eq([0, 1])
                    && this.attempt(|script| _ = script.drain(at..at + 2))?,
            )
        })
    }

    /// Sets all the numbers of a span to their origins at once.
    fn clear_spans(&mut self) -> Option<()> {
        self.for_each_span(|this, at| {
            let range = this.best.spans[at].range.clone();
            let numbers = this.raised_numbers(range);
            let clear = |script: &mut Vec<i64>| {
                numbers.iter().for_each(|(at, choice)| script[*at] = choice.origin());
            };
            Some(numbers.len() > 1 && this.attempt(clear)?)
        })
    }

    /// The numbers in `range` that are not at their origins, with their positions.
    fn raised_numbers(&self, range: Range<usize>) -> Vec<(usize, Choice)> {
        let all = range.filter_map(|at| Some((at, *self.best.choices.get(at)?)));
        all.filter(|(_, choice)| choice.is_number() && choice.offset() != 0).collect()
    }

    /// Finds the greatest distance, up to `most`, by which `edit` can move the script as it is now.
    fn move_far(&mut self, most: u128, edit: impl Fn(&mut Vec<i64>, u128)) -> Option<()> {
        let base = self.best.values();
        let mut leaving = |left: u128| {
            self.attempt(|script| {
                script.clone_from(&base);
                edit(script, most - left);
            })
        };
        if most == 0 || leaving(0)? || most > 1 && leaving(1)? {
            return Some(());
        }
        // Between a distance that is too far and one that is not. A step of two gets past a value
        // that has to be avoided, and a tenth keeps to the last digit.
        let mut steps = [1, 2, 10].into_iter().filter(|step| step + 1 < most);
        let (mut low, mut high) = loop {
            let Some(step) = steps.next() else { return Some(()) };
            if leaving(most - step)? {
                break (1, most - step);
            }
        };
        while low + 1 < high {
            // What is left is usually small, so its number of digits is found first.
            let middle = (low * low * 4).min(low.midpoint(high));
            *if leaving(middle)? { &mut high } else { &mut low } = middle;
        }
        Some(())
    }

    fn lower_together(&mut self, group: &[(usize, Choice)]) -> Option<()> {
        if group.iter().any(|(at, choice)| self.best.choices.get(*at) != Some(choice)) {
            return Some(());
        }
        let most = group.iter().map(|(_, choice)| choice.offset().unsigned_abs()).min()?;
        self.move_far(most, |script, distance| {
            group.iter().for_each(|(at, choice)| script[*at] = lowered(choice, distance));
        })
    }

    fn lower_equals(&mut self) -> Option<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (at, choice) in self.raised_numbers(0..self.best.choices.len()) {
            groups.entry(choice.value).or_default().push((at, choice));
        }
        groups
            .values()
            .filter(|group| group.len() > 1)
            .try_for_each(|group| self.lower_together(group))
    }

    fn lower_each(&mut self) -> Option<()> {
        self.for_each_choice(|this, at| {
            let choice = this.best.choices[at];
            if choice.kind == Kind::More {
                return Some(false);
            }
            // The simplest few, and then the same size without its sign.
            let near = [0, 1, -1, 2, -2].map(|step| choice.origin().saturating_add(step));
            for value in near.into_iter().chain([choice.value.saturating_abs()]) {
                let is_simpler = Choice { value, ..choice }.rank() < choice.rank();
                if is_simpler
                    && (choice.low..=choice.high).contains(&value)
                    && this.attempt(|script| script[at] = value)?
                {
                    return Some(!near.contains(&value));
                }
            }
            this.lower_together(&[(at, choice)]).map(|()| false)
        })
    }

    /// Lets the simpler of two neighbours go first.
    fn reorder(&mut self) -> Option<()> {
        self.for_each_span(|this, at| {
            let Record { spans, choices } = &*this.best;
            let first = spans[at].clone();
            let next = spans[at..].iter().find(|span| span.range.start >= first.range.end);
            let Some(second) = next.filter(|span| span.label == first.label).cloned() else {
                return Some(false);
            };
            let (first, second) = (first.range, second.range);
            let is_simpler = compare(&choices[second.clone()], &choices[first.clone()]).is_lt();
            let swap = |script: &mut Vec<i64>| {
                let parts = [second.clone(), first.end..second.start, first.clone()];
                let swapped = parts.map(|part| &script[part]).concat();
                script.splice(first.start..second.end, swapped);
            };
            Some(is_simpler && this.attempt(swap)?)
        })?;
        self.for_each_choice(|this, at| {
            let [a, b, ..] = this.best.choices[at..] else { return Some(false) };
            let are_alike =
                a.kind != Kind::More && (a.kind, a.low, a.high) == (b.kind, b.low, b.high);
            Some(
                are_alike
                    && b.rank() < a.rank()
                    && this.attempt(|script| script.swap(at, at + 1))?,
            )
        })
    }

    /// Lowers a number while a later one keeps their difference, or their sum.
    fn lower_pairs(&mut self) -> Option<()> {
        self.for_each_choice(|this, at| {
            let later = this.raised_numbers(at + 1..this.best.choices.len());
            for (other, _) in later.into_iter().take(PAIR_WINDOW) {
                let pair = |this: &Self| -> Option<[(usize, Choice); 2]> {
                    let [first, second] =
                        [at, other].map(|at| this.raised_numbers(at..at + 1).pop());
                    Some([first?, second?])
                };
                if let Some(pair) = pair(this) {
                    this.lower_together(&pair)?;
                }
                if let Some(pair) = pair(this) {
                    this.pass_on(pair)?;
                }
            }
            Some(false)
        })
    }

    /// Takes from the first number and adds to the second.
    fn pass_on(&mut self, [(from, giver), (to, taker)]: [(usize, Choice); 2]) -> Option<()> {
        let (low, high, value) =
            (i128::from(taker.low), i128::from(taker.high), i128::from(taker.value));
        let edit = |script: &mut Vec<i64>, distance: u128| {
            let sum = value + giver.offset().signum() * distance as i128;
            script[from] = lowered(&giver, distance);
            // It wraps around, as a sum of fixed-width numbers does.
            script[to] = (low + (sum - low).rem_euclid(high - low + 1)) as i64;
        };
        let all = giver.offset().unsigned_abs();
        let room = (if giver.offset() > 0 { high - value } else { value - low }) as u128;
        if room < all && self.attempt(|script| edit(script, all))? {
            return Some(());
        }
        self.move_far(all.min(room), edit)
    }

    /// Replaces a value with the simplest of its type, which takes a few zeros.
    fn empty_values(&mut self) -> Option<()> {
        self.for_each_span(|this, at| {
            let span = this.best.spans[at].clone();
            let Label::Value(_) = span.label else { return Some(false) };
            for zeros in 1..span.range.len().min(4) {
                if this.attempt(|script| _ = script.splice(span.range.clone(), vec![0; zeros]))? {
                    return Some(true);
                }
            }
            Some(false)
        })
    }

    /// Drops an item, and lowers numbers that may be positions in its list: those in the list, or
    /// one next to it.
    fn drop_and_renumber(&mut self) -> Option<()> {
        self.for_each_span(|this, at| {
            let item = this.best.spans[at].clone();
            let (Label::Item, Some(list)) = (item.label, item.parent) else { return Some(false) };
            let list = this.best.spans[list].range.clone();
            let before = list.start.saturating_sub(1)..list.start;
            for range in [list.clone(), item.range.end..list.end, list.end..list.end + 1, before] {
                let numbers = this.raised_numbers(range);
                let edit = |script: &mut Vec<i64>| {
                    numbers.iter().for_each(|(at, choice)| script[*at] = lowered(choice, 1));
                    script.drain(item.range.clone());
                };
                if this.attempt(edit)? {
                    return Some(true);
                }
            }
            Some(false)
        })
    }

    /// Drops an item together with the later choices that it led to, such as the answer about it. How
    /// many those are shows in how much shorter the run is without the item.
    fn drop_with_sequels(&mut self) -> Option<()> {
        self.for_each_span(|this, at| {
            let item = this.best.spans[at].clone();
            let (Label::Item, Some(list)) = (item.label, item.parent) else { return Some(false) };
            let mut rest = this.best.values();
            rest.drain(item.range.clone());
            let after_list = this.best.spans[list].range.end.saturating_sub(item.range.len());
            let (is_gain, length) = this.probe(&rest)?;
            let sequels = if is_gain { 0 } else { rest.len().saturating_sub(length) };
            for width in (1..=sequels.min(LONGEST_BLOCK)).rev() {
                for start in after_list..=rest.len() - width {
                    if this.probe(&[&rest[..start], &rest[start + width..]].concat())?.0 {
                        return Some(true);
                    }
                }
            }
            Some(is_gain)
        })
    }

    /// Drops a few choices in a row where no span says what they stand for, perhaps after the first
    /// of them has been lowered.
    fn drop_blocks(&mut self) -> Option<()> {
        self.for_each_choice(|this, at| {
            let choice = this.best.choices[at];
            if matches!(choice.kind, Kind::Number | Kind::More) {
                return Some(false);
            }
            for end in at + 1..=(at + LONGEST_BLOCK).min(this.best.choices.len()) {
                let lower_and_drop = |script: &mut Vec<i64>| {
                    script[at] = lowered(&choice, 1);
                    script.drain(at + 1..end);
                };
                if this.attempt(|script| _ = script.drain(at..end))?
                    || this.attempt(lower_and_drop)?
                {
                    return Some(true);
                }
            }
            Some(false)
        })
    }
}
