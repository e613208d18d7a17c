//! Makes the choices of a run, and records them.

use super::record::{Choice, Kind, Label, Record, Span};
use super::sample::Sampler;

/// The run wants more choices than it may make.
#[derive(Debug)]
pub(crate) struct Overrun;

#[derive(Default)]
pub(crate) struct Source {
    /// Empty for a random run, which is made again from its [`Source::values`] before it is shrunk.
    pub record: Record,
    /// The place in the code that is choosing.
    pub site: u64,
    /// Makes every choice of a random run, which writes its script as it goes.
    pub sampler: Option<Sampler>,
    /// Beyond its end, the simplest value is taken.
    script: Vec<i64>,
    limit: usize,
    open: Option<usize>,
    /// The calls that were under way at the last choice that a script asked for, with their spans.
    calls: Vec<(u64, usize)>,
}

/// A list that is being made.
pub(crate) struct Items {
    span: Option<usize>,
    item: Option<usize>,
    count: usize,
    min: usize,
    max: usize,
    /// The length that the sampler is aiming at.
    pub wanted: usize,
}

impl Source {
    /// Starts a run that may make `limit` choices. Unless it is a random one, it follows `script`.
    #[inline]
    pub fn restart(&mut self, script: &[i64], limit: usize) {
        self.record.choices.clear();
        self.record.spans.clear();
        self.calls.clear();
        self.script.clear();
        (self.limit, self.open, self.site) = (limit, None, 0);
        match &mut self.sampler {
            Some(sampler) => sampler.begin_run(),
            None => self.script.extend(script),
        }
    }

    /// How many choices the run has made.
    pub fn count(&self) -> usize {
        if self.sampler.is_some() { self.script.len() } else { self.record.choices.len() }
    }

    /// The script that repeats the run.
    pub fn values(&self) -> Vec<i64> {
        if self.sampler.is_some() { self.script.clone() } else { self.record.values() }
    }

    /// A value from `low` to `high`. `sample` picks it if the run is a random one.
    #[inline(always)]
    pub fn choose(
        &mut self,
        kind: Kind,
        (low, high): (i64, i64),
        sample: impl FnOnce(&mut Sampler) -> i64,
    ) -> Result<i64, Overrun> {
        let Some(sampler) = &mut self.sampler else { return self.follow(kind, low, high) };
        if self.script.len() >= self.limit {
            return Err(Overrun);
        }
        let value = sample(sampler).max(low).min(high);
        self.script.push(value);
        Ok(value)
    }

    #[inline(never)]
    fn follow(&mut self, kind: Kind, low: i64, high: i64) -> Result<i64, Overrun> {
        let position = self.record.choices.len();
        if position >= self.limit {
            return Err(Overrun);
        }
        let wanted = self.script.get(position).filter(|value| (low..=high).contains(value));
        let value = wanted.copied().unwrap_or_else(|| 0.clamp(low, high));
        self.record.choices.push(Choice { value, low, high, kind, site: self.site });
        Ok(value)
    }

    #[inline(always)]
    pub fn number(&mut self, kind: Kind, low: i64, high: i64) -> Result<i64, Overrun> {
        self.choose(
            kind,
            (low, high),
            #[inline(always)]
            |sampler| sampler.number(low, high),
        )
    }

    /// One of `count` ways, of which the first is the simplest.
    pub fn branch(&mut self, count: usize) -> Result<usize, Overrun> {
        let high = count as i64 - 1;
        Ok(self.choose(Kind::Branch, (0, high), |sampler| sampler.uniform(0, high))? as usize)
    }

    /// Starts a span, which [`Source::close`] ends. A random run has none.
    #[inline(always)]
    pub fn open(&mut self, label: Label) -> Option<usize> {
        if self.sampler.is_some() {
            return None;
        }
        let (start, span) = (self.record.choices.len(), self.record.spans.len());
        let parent = self.open.replace(span);
        self.record.spans.push(Span { range: start..start, label, parent });
        Some(span)
    }

    #[inline(always)]
    pub fn close(&mut self, span: Option<usize>) {
        if let Some(span) = span.and_then(|span| self.record.spans.get_mut(span)) {
            span.range.end = self.record.choices.len();
            self.open = span.parent;
        }
    }

    /// Starts a list of `min` to `max` items. `wanted` is its length in a random run.
    #[inline(always)]
    pub fn list(
        &mut self,
        min: usize,
        max: usize,
        wanted: impl FnOnce(&mut Sampler) -> usize,
    ) -> Items {
        let wanted = self.sampler.as_mut().map_or(0, wanted).max(min).min(max);
        Items { span: self.open(Label::List), item: None, count: 0, min, max, wanted }
    }

    /// Whether the list has another item. That is a choice even where the bounds leave only one
    /// answer, so that every item has the same form and any of them can be dropped.
    #[inline(always)]
    pub fn more(&mut self, list: &mut Items) -> Result<bool, Overrun> {
        if self.sampler.is_none() {
            return self.follow_list(list);
        }
        let goes_on = list.count < list.wanted;
        list.count += 1;
        self.choose(Kind::More, (0, 1), |_| goes_on.into()).map(|_| goes_on)
    }

    #[inline(never)]
    fn follow_list(&mut self, list: &mut Items) -> Result<bool, Overrun> {
        self.close(list.item.take());
        let item = self.open(Label::Item);
        let [low, high] = [list.min, list.max].map(|bound| i64::from(list.count < bound));
        if self.follow(Kind::More, low, high)? == 0 {
            self.record.spans.truncate(item.unwrap_or(usize::MAX));
            self.close(list.span);
            return Ok(false);
        }
        (list.item, list.count) = (item, list.count + 1);
        Ok(true)
    }

    /// Gives a span to each call that the last choice was made in, so that a recursive generator
    /// shrinks like a recursive type. Each of `calls` is a call's place and its function.
    pub fn note_calls(&mut self, calls: impl Iterator<Item = (u64, u64)>) {
        let (spans, end) = (&mut self.record.spans, self.record.choices.len());
        let mut depth = 0;
        for (place, function) in calls {
            if self.calls.get(depth).is_none_or(|(earlier, _)| *earlier != place) {
                self.calls.truncate(depth);
                self.calls.push((place, spans.len()));
                spans.push(Span {
                    range: end - 1..end,
                    label: Label::Value(function),
                    parent: None,
                });
            }
            spans[self.calls[depth].1].range.end = end;
            depth += 1;
        }
        self.calls.truncate(depth);
    }
}
