//! Makes a value of a type out of choices.

use ecko_ai::schema::{Field, Schema, Shape};
use ecko_ai::{Request, Role};
use parking_lot::MutexGuard;

use super::choices::{Kind, Label, Sampler};
use super::chooser::Choosing;
use crate::door::{Bytes, Decimal, List, Map, Result, Value, Vm, map, with_stack};

/// Most lists are no longer, and so never have to grow.
const USUAL_LENGTH: usize = 12;
const LONGEST: usize = 10_000;
/// The characters that text shrinks towards, simplest first. The rest follow by their code points.
const SIMPLEST: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ";

const EDGE_INTS: [i64; 4] = [0, 1, -1, 1_000_000];
const EDGE_FRACTIONS: [&str; 6] = ["0", "1", "0.5", "0.9", "-1", "1000000"];
const EDGE_TEXTS: [&str; 3] = ["", "some text", " Ünï \"code\", {x}\n<b>😀 "];
/// How often a type lies inside itself at most, when every value is to be tried.
const EDGE_DEPTH: usize = 2;
/// How many of a prompt's words are tried, of those in tools' results, and of the numbers in each.
const WORDS_TRIED: usize = 6;
const RESULTS_TRIED: usize = 3;
const NUMBERS_TRIED: usize = 3;

/// What a prompt suggests to a model.
#[derive(Default)]
pub(super) struct Hints {
    words: Vec<String>,
    numbers: Vec<i64>,
}

/// The words of `text`: codes and addresses first, then names, and of each kind the last first.
fn words_of(text: &str) -> Vec<&str> {
    let is_gap = |letter: char| letter.is_whitespace() || "\",[]{}".contains(letter);
    let all = text.split(is_gap).map(|word| word.trim_matches(|it: char| !it.is_alphanumeric()));
    let mut words = Vec::new();
    for word in all.filter(|word| !word.is_empty()).take(500) {
        words.extend((!words.contains(&word)).then_some(word));
    }
    words.reverse();
    words.sort_by_key(|word| (!is_code(word), !word.starts_with(char::is_uppercase)));
    words
}

fn is_code(word: &str) -> bool {
    !word.chars().all(char::is_alphabetic)
}

impl Hints {
    pub fn none() -> &'static Hints {
        const { &Hints { words: Vec::new(), numbers: Vec::new() } }
    }

    pub fn for_answer(prompt: &str) -> Hints {
        let mut hints = Hints::default();
        hints.add_numbers(&words_of(prompt));
        hints
    }

    /// A model takes a tool's arguments from the prompt, and from what earlier tools gave.
    pub fn for_arguments(request: &Request) -> Hints {
        let results = request.follow_ups.iter().filter(|it| it.role == Role::Tool && !it.is_error);
        let results = results.map(|it| it.content.as_str()).collect::<Vec<_>>().join(" ");
        let (asked, mut learned) = (words_of(&request.prompt), words_of(&results));
        learned.retain(|word| !asked.contains(word));
        learned.retain(|word| is_code(word) || word.starts_with(char::is_uppercase));
        let words = asked.iter().take(WORDS_TRIED).chain(learned.iter().take(RESULTS_TRIED));
        let mut hints =
            Hints { words: words.map(|it| it.to_string()).collect(), numbers: Vec::new() };
        [asked, learned].iter().for_each(|words| hints.add_numbers(words));
        hints
    }

    fn add_numbers(&mut self, words: &[&str]) {
        let numbers = words.iter().filter_map(|word| word.parse().ok());
        self.numbers.extend(numbers.filter(|it| !EDGE_INTS.contains(it)).take(NUMBERS_TRIED));
    }
}

pub(super) struct Generator<'a, 'g> {
    pub vm: &'a mut Vm,
    pub state: &'a mut MutexGuard<'g, Choosing>,
    pub schema: &'a Schema,
    /// For each type of the schema. Without them, a value is made as a model would write it.
    pub constructors: Option<&'a [List]>,
    pub hints: &'a Hints,
    /// Whether every value is to be tried, so that there can be only a few.
    pub enumerates: bool,
    /// The declared types that the value being made lies inside.
    pub within: Vec<usize>,
}

/// The site of a part of what is made at `site`.
fn part(site: u64, number: usize) -> u64 {
    site.wrapping_mul(31).wrapping_add(number as u64 + 1)
}

fn has_declared(shape: &Shape) -> bool {
    match shape {
        Shape::Declared(_) => true,
        Shape::Optional(inner) | Shape::List(inner) | Shape::Map(inner) => has_declared(inner),
        Shape::Object(fields) => fields.iter().any(|field| has_declared(&field.shape)),
        _ => false,
    }
}

/// The character at a position in the order of simplicity.
fn character(position: i64) -> char {
    let Some(code) = (position as usize).checked_sub(SIMPLEST.len()) else {
        return SIMPLEST[position as usize].into();
    };
    char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn position_of(character: char) -> i64 {
    let simple = SIMPLEST.iter().position(|simple| char::from(*simple) == character);
    simple.unwrap_or(SIMPLEST.len() + character as usize) as i64
}

impl Generator<'_, '_> {
    pub fn value(&mut self, shape: &Shape, site: u64) -> Result<Value> {
        self.make(shape, site, false)
    }

    /// `is_closing` says that a recursive value has grown enough, and is to end as soon as it can.
    #[inline(always)]
    fn make(&mut self, shape: &Shape, site: u64, is_closing: bool) -> Result<Value> {
        // These take one choice, which is less work than the call that makes any other.
        match shape {
            Shape::Bool => Ok((self.state.branch(site, 2)? == 1).into()),
            Shape::Int => Ok(self.int(site)?.into()),
            Shape::List(item) => self.list(item, site, is_closing),
            _ => self.make_of_parts(shape, site, is_closing),
        }
    }

    #[inline(never)]
    fn list(&mut self, item: &Shape, site: u64, is_closing: bool) -> Result<Value> {
        let mut list = List::with_capacity(USUAL_LENGTH);
        self.repeat(item, site, is_closing, |this| {
            this.make(item, part(site, 0), is_closing).map(|value| list.push(value))
        })?;
        Ok(list.into())
    }

    #[inline(never)]
    fn make_of_parts(&mut self, shape: &Shape, site: u64, is_closing: bool) -> Result<Value> {
        Ok(match shape {
            Shape::Any => return with_stack(|| self.any(site)),
            Shape::Bool | Shape::Int | Shape::List(_) => unreachable!("`make` makes these"),
            Shape::Float => self.fraction(site, 307, 16)?.parse::<f64>().unwrap_or_default().into(),
            Shape::Decimal => {
                Decimal::from_scientific(&self.fraction(site, 15, 8)?).unwrap_or_default().into()
            }
            Shape::String => self.text(site)?.into(),
            Shape::Bytes => Bytes::from(self.bytes(site)?).into(),
            Shape::Optional(inner) => {
                let label = self.state.source.open(Label::Value(u64::MAX));
                let value = match self
                    .way(site, 2, is_closing && has_declared(inner), |it| it.chance(192).into())?
                {
                    0 => Value::Null,
                    _ => self.make(inner, part(site, 0), is_closing)?,
                };
                self.state.source.close(label);
                value
            }
            Shape::Map(item) => {
                let mut map = Map::new();
                self.repeat(item, site, is_closing, |this| {
                    let key = if this.enumerates {
                        format!("key{}", map.len() + 1)
                    } else {
                        this.text(site)?
                    };
                    this.make(item, part(site, 0), is_closing)
                        .map(|value| map.insert(key.as_str(), value))
                })?;
                map.into()
            }
            Shape::Object(fields) => self.object(Map::new(), fields, site, is_closing)?,
            Shape::Declared(index) => with_stack(|| self.declared(*index, site, is_closing))?,
        })
    }

    #[inline(never)]
    fn edge_int(&mut self, site: u64) -> Result<i64> {
        self.state.edge(site, &[&EDGE_INTS[..], &self.hints.numbers].concat()).copied()
    }

    #[inline(always)]
    fn int(&mut self, site: u64) -> Result<i64> {
        if self.enumerates {
            return self.edge_int(site);
        }
        let chosen = self.state.source.number(Kind::Number, i64::MIN, i64::MAX);
        self.state.checked(chosen)
    }

    #[inline(always)]
    fn number(
        &mut self,
        low: i64,
        high: i64,
        sample: impl FnOnce(&mut Sampler) -> i64,
    ) -> Result<i64> {
        let chosen = self.state.source.choose(Kind::Number, (low, high), sample);
        self.state.checked(chosen)
    }

    /// One of `count` ways, of which the first ends soonest. Shrinking is free to take another even
    /// where `must_end`, so that it can move a value to any depth.
    fn way(
        &mut self,
        site: u64,
        count: usize,
        must_end: bool,
        sample: impl FnOnce(&mut Sampler) -> i64,
    ) -> Result<usize> {
        let is_fixed = must_end && self.enumerates;
        self.state.took_edges |= is_fixed;
        self.state.source.site = site;
        let range = (0, if is_fixed { 0 } else { count as i64 - 1 });
        let chosen = self
            .state
            .source
            .choose(Kind::Branch, range, |it| if must_end { 0 } else { sample(it) });
        Ok(self.state.checked(chosen)? as usize)
    }

    /// Calls `make` for each item of a list of up to `max`, which has `wanted` in a random run.
    fn items(
        &mut self,
        site: u64,
        max: usize,
        wanted: impl FnOnce(&mut Sampler) -> usize,
        mut make: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut list = self.state.source.list(0, max, wanted);
        for count in 1..usize::MAX {
            self.state.source.site = part(site, count);
            let more = self.state.source.more(&mut list);
            if !self.state.checked(more)? {
                break;
            }
            make(self)?;
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        item: &Shape,
        site: u64,
        is_closing: bool,
        make: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let must_end = is_closing && has_declared(item);
        let is_small = |shape: &Shape| match shape {
            Shape::Declared(index) => self.schema.types[*index].is_enum(),
            _ => !matches!(shape, Shape::Any | Shape::List(_) | Shape::Map(_) | Shape::Object(_)),
        };
        let max = match self.enumerates {
            false => LONGEST,
            true if must_end => 0,
            true => 2 + usize::from(is_small(item)),
        };
        self.state.took_edges |= self.enumerates;
        self.items(site, max, |it| if must_end { 0 } else { it.length(0, LONGEST) }, make)
    }

    /// A number in scientific notation. Its digits are a list, so that it shrinks to few of them.
    fn fraction(&mut self, site: u64, max_exponent: i64, max_digits: usize) -> Result<String> {
        if self.enumerates {
            return Ok(format!("{}e0", self.state.edge(site, &EDGE_FRACTIONS)?));
        }
        let mut is_zero = false;
        let exponent = self.number(-max_exponent, max_exponent, |it| {
            is_zero = it.wants_edge() && it.chance(96);
            if it.wants_edge() { it.number(-max_exponent, max_exponent) } else { it.uniform(-2, 4) }
        })?;
        let mut digits =
            format!("{}.", self.number(-9, 9, |it| if is_zero { 0 } else { it.uniform(-9, 9) })?);
        let wanted = |it: &mut Sampler| if is_zero { 0 } else { it.length(0, max_digits) };
        self.items(site, max_digits, wanted, |this| {
            this.number(0, 9, |it| it.uniform(0, 9))
                .map(|digit| digits.push((b'0' + digit as u8).into()))
        })?;
        // With a leading zero, a number would have a second form that shrinking cannot leave.
        let digits = if digits.starts_with('0') { "0" } else { &digits };
        Ok(format!("{}e{exponent}", digits.trim_end_matches('.')))
    }

    fn text(&mut self, site: u64) -> Result<String> {
        let words = &self.hints.words;
        if self.enumerates {
            // After the words of a prompt, only the empty text is still a likely argument.
            let others = &EDGE_TEXTS[..if words.is_empty() { EDGE_TEXTS.len() } else { 1 }];
            let edges: Vec<_> =
                words.iter().map(String::as_str).chain(others.iter().copied()).collect();
            return Ok((*self.state.edge(site, &edges)?).to_owned());
        }
        let sample = |it: &mut Sampler| match !words.is_empty() && it.chance(192) {
            true => words[it.uniform(0, words.len() as i64 - 1) as usize].clone(),
            false => it.text(),
        };
        let sampled = self.state.source.sampler.as_mut().map(sample).unwrap_or_default();
        let (mut wanted, mut text) = (sampled.chars(), String::new());
        self.items(
            site,
            LONGEST,
            |_| sampled.chars().count(),
            |this| {
                let chosen = this
                    .number(0, position_of(char::MAX), |_| wanted.next().map_or(0, position_of));
                chosen.map(|position| text.push(character(position)))
            },
        )?;
        Ok(text)
    }

    fn bytes(&mut self, site: u64) -> Result<Vec<u8>> {
        if self.enumerates {
            return Ok(self.state.edge(site, &[&b""[..], b"\0\xff"])?.to_vec());
        }
        let mut bytes = Vec::new();
        self.items(
            site,
            LONGEST,
            |it| it.length(0, LONGEST),
            |this| this.number(0, 255, |it| it.number(0, 255)).map(|byte| bytes.push(byte as u8)),
        )?;
        Ok(bytes)
    }

    /// Whatever JSON can hold.
    fn any(&mut self, site: u64) -> Result<Value> {
        const INSIDE_ANY: usize = usize::MAX;
        let is_closing = self.has_grown_enough(INSIDE_ANY);
        let member = || Box::new(if self.enumerates { Shape::Bool } else { Shape::Any });
        let shapes = [
            Shape::Bool,
            Shape::Int,
            Shape::String,
            Shape::Float,
            Shape::List(member()),
            Shape::Map(member()),
        ];
        let label = self.state.source.open(Label::Value(u64::MAX - 1));
        let most = if is_closing { 4 } else { shapes.len() as i64 };
        let way = self.way(site, shapes.len() + 1, false, |it| it.uniform(0, most))?;
        self.within.push(INSIDE_ANY);
        let value = way
            .checked_sub(1)
            .map_or(Ok(Value::Null), |at| self.make(&shapes[at], part(site, at), false))?;
        self.within.pop();
        self.state.source.close(label);
        Ok(value)
    }

    /// Whether a value of this type is to end as soon as it can.
    fn has_grown_enough(&mut self, index: usize) -> bool {
        // A reply must stay within the depth that can be parsed, and a value within that of calls.
        const DEEPEST: usize = 24;
        let depth = self.within.iter().filter(|outer| **outer == index).count();
        match &mut self.state.source.sampler {
            _ if depth == 0 => false,
            Some(sampler) => self.within.len() >= DEEPEST || !sampler.may_grow(),
            None => self.enumerates && depth >= EDGE_DEPTH,
        }
    }

    fn object(
        &mut self,
        mut map: Map,
        fields: &[Field],
        site: u64,
        is_closing: bool,
    ) -> Result<Value> {
        for (number, field) in fields.iter().enumerate() {
            map.insert(
                field.name.as_str(),
                self.make(&field.shape, part(site, number), is_closing)?,
            );
        }
        Ok(map.into())
    }

    fn declared(&mut self, index: usize, site: u64, is_closing: bool) -> Result<Value> {
        let definition = &self.schema.types[index];
        let is_closing = is_closing || self.has_grown_enough(index);
        let label = self.state.source.open(Label::Value(index as u64));
        let (count, way_out) = (definition.variants.len(), definition.way_out);
        // The way out comes first, and the others keep their order.
        let position = match count {
            1 => 0,
            _ => match self.way(site, count, is_closing && !definition.is_enum(), |it| {
                it.uniform(0, count as i64 - 1)
            })? {
                0 => way_out,
                way => way - usize::from(way <= way_out),
            },
        };
        let (variant, site) = (&definition.variants[position], part(site, position));
        self.within.push(index);
        let value = match self.constructors.map(|all| &all[index][position]) {
            Some(Value::Function(constructor)) => {
                let fields = variant.fields.iter().enumerate();
                let values = fields
                    .map(|(number, field)| self.make(&field.shape, part(site, number), is_closing));
                let values = values.collect::<Result<_>>()?;
                MutexGuard::unlocked(self.state, || self.vm.call_with(constructor, values))?
            }
            Some(fieldless) => fieldless.clone(),
            None if definition.is_enum() => variant.name.as_str().into(),
            None => {
                let tagged = map! { "__type__" => variant.name.as_str() };
                let start = if definition.as_record().is_some() { Map::new() } else { tagged };
                self.object(start, &variant.fields, site, is_closing)?
            }
        };
        self.within.pop();
        self.state.source.close(label);
        Ok(value)
    }
}
