//! Random changes to lists, maps and text, with old versions kept, beside a plain model of each.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{SHORT_SHIFT, SMALL};
use crate::check::Check;
use crate::{List, Map, Str, Type, Value};

/// On both sides of each threshold, and enough for a tree of three levels.
const SIZES: [usize; 8] = [0, 16, 17, SMALL, SMALL + 1, 200, SHORT_SHIFT + 2, 1500];

/// `None` stands for `null`, which is rare enough for a collection to fit `Int` now and then.
type Model = Option<i64>;

fn member(random: &mut Rng) -> Model {
    (random.u32(..40) > 0).then(|| random.i64(..))
}

/// Changes one version after another, now and then keeping it or going back to an older one.
fn explore<T: Clone>(
    start: impl Fn(usize) -> T,
    change: impl Fn(&mut T, &mut Rng),
    verify: impl Fn(&T, &mut Rng, bool),
) {
    for (seed, size) in SIZES.into_iter().cycle().take(4 * SIZES.len()).enumerate() {
        let mut random = Rng::with_seed(seed as u64);
        let keep_one_in = [2, 10, 100, 1000][seed / SIZES.len()];
        let (mut current, mut kept) = (start(size), Vec::new());
        for _ in 0..400 {
            if random.u32(..keep_one_in) == 0 {
                kept.push(current.clone());
            }
            if random.u32(..50) == 0 {
                current = random.choice(&kept).cloned().unwrap_or(current);
            }
            change(&mut current, &mut random);
            verify(&current, &mut random, false);
        }
        kept.iter().step_by(7).chain([&current]).for_each(|it| verify(it, &mut random, true));
    }
}

#[test]
fn a_list_agrees_with_a_vector() {
    let ints = Check::new(&Type::List(Box::new(Type::Int)), true);
    let start = |size| {
        let model: Vec<Model> = (0..size as i64).map(Some).collect();
        (model.iter().copied().collect::<List>(), model)
    };
    let change = |(list, model): &mut (List, Vec<Model>), random: &mut Rng| {
        let (item, len) = (member(random), model.len());
        let at = [0, len, random.usize(..=len)][random.usize(..3)];
        match random.u32(..40) {
            0..6 => (list.push(item), model.push(item)).0,
            6..10 => assert_eq!(list.pop(), model.pop().map(Value::from)),
            10..18 => (list.insert(at, item.into()), model.insert(at, item)).0,
            18..24 if at < len => assert_eq!(list.remove(at), model.remove(at).into()),
            24..30 if at < len => (list.update(at, |it| *it = item.into()), model[at] = item).0,
            30..32 if let Some(at) = model.iter().position(Option::is_none) => {
                (list.update(at, |it| *it = 1.into()), model[at] = Some(1)).0
            }
            32..35 => {
                let most = if random.u32(..20) == 0 { len / 2 } else { (len / 2).min(3) };
                let range = random.usize(..=most)..len - random.usize(..=most);
                (list.keep(range.clone()), *model = model[range].to_vec()).0
            }
            35 => {
                let more = vec![Some(7); random.usize(..100)];
                (list.append(&more.iter().copied().collect()), model.extend(more)).0
            }
            36 => {
                let back = std::mem::replace(list, List::from([item.into()]));
                (list.append(&back), model.insert(0, item)).0
            }
            37 if random.u32(..10) == 0 => (list.items_mut().reverse(), model.reverse()).0,
            _ => {}
        }
    };
    explore(start, change, |(list, model), random, in_full| {
        let at = random.usize(..=model.len());
        assert_eq!(list.len(), model.len());
        assert_eq!(list.get(at), model.get(at).map(|&it| it.into()).as_ref());
        if in_full || random.bool() {
            assert_eq!(ints.accepts(&list.clone().into()), !model.contains(&None));
        }
        if in_full {
            assert!(list.iter().map(Value::as_int).eq(model.iter().copied()));
            assert!(list.iter().rev().map(Value::as_int).eq(model.iter().rev().copied()));
            assert!(list[..].iter().map(Value::as_int).eq(model.iter().copied()));
        }
    });
}

#[test]
fn a_map_agrees_with_a_sorted_map() {
    let ints = Check::new(&Type::Map(Box::new(Type::String), Box::new(Type::Int)), true);
    let key =
        |n: usize| if n.is_multiple_of(2) { n.to_string() } else { format!("a long key {n}") };
    let start = |size| {
        let model: BTreeMap<String, Model> = (0..size).map(|n| (key(n), Some(0))).collect();
        (model.clone().into_iter().collect::<Map>(), model)
    };
    let change = |(map, model): &mut (Map, BTreeMap<String, Model>), random: &mut Rng| {
        let (mut name, value) = (key(random.usize(..model.len() * 2 + 2)), member(random));
        if random.u32(..5) == 0 {
            name = model.iter().find(|(_, it)| it.is_none()).map_or(name, |(it, _)| it.clone());
        }
        let text = Str::from(name.as_str());
        match random.u32(..40) {
            0..14 => _ = (map.insert(text, value), model.insert(name, value)),
            14..24 => assert_eq!(map.remove(&text), model.remove(&name).map(Value::from)),
            24..32 => {
                let is_there = map.update(&text, |it| *it = value.into()).is_ok();
                assert_eq!(is_there, model.get_mut(&name).map(|it| *it = value).is_some());
            }
            32 => _ = (*map.entry(&text) = value.into(), model.insert(name, value)),
            33 => {
                let later = std::mem::replace(map, Map::from_iter([(text, value)]));
                _ = (map.merge(&later), model.entry(name).or_insert(value));
            }
            _ => assert_eq!(
                map.iter().next().map(|it| it.0.as_str()),
                model.keys().next().map(|it| &**it)
            ),
        }
    };
    explore(start, change, |(map, model), random, in_full| {
        let name = key(random.usize(..=model.len()));
        assert_eq!(map.len(), model.len());
        assert_eq!(map.get(&name).map(Value::as_int), model.get(&name).copied());
        if in_full || random.bool() {
            assert_eq!(ints.accepts(&map.clone().into()), model.values().all(Option::is_some));
        }
        if in_full {
            let entries = map.iter().map(|(key, value)| (key.to_string(), value.as_int()));
            assert!(entries.eq(model.clone()));
            assert_eq!(map.unordered().count(), model.len());
        }
    });
}

#[test]
fn text_agrees_with_a_vector_of_characters() {
    let start = |size: usize| {
        let letters = if size.is_multiple_of(2) { "aé日😀" } else { "abc" };
        let model: Vec<char> = letters.chars().cycle().take(size).collect();
        (Str::from(String::from_iter(&model)), model)
    };
    let change = |(text, model): &mut (Str, Vec<char>), random: &mut Rng| {
        if random.bool() {
            let more = ["x", "yz", "", "ü"][random.usize(..3 + usize::from(!text.is_ascii()))];
            let more = more.repeat([1, 1, 1, 70][random.usize(..4)]);
            if random.bool() {
                return (text.push_str(&more), model.extend(more.chars())).0;
            }
            let back = std::mem::replace(text, more.as_str().into());
            return (text.append(&back), model.splice(..0, more.chars())).0;
        }
        let len = model.len();
        let mut cut =
            || [0, 0, 1, 1, 2, 90, len][random.usize(..6 + usize::from(len > 3000))].min(len / 2);
        let range = cut()..len - cut();
        (*text, *model) = (text.slice(range.clone()), model[range].to_vec());
    };
    explore(start, change, |(text, model), random, in_full| {
        let at = random.usize(..=model.len());
        assert_eq!(text.char_count(), model.len());
        assert_eq!(text.char_at(at), model.get(at).map(|&it| it.into()));
        if in_full || random.u32(..8) == 0 {
            let plain = Str::from(String::from_iter(model));
            assert_eq!((text, text.digest()), (&plain, plain.digest()));
        }
    });
}

#[test]
fn a_part_is_found_wherever_str_finds_it() {
    let mut random = Rng::with_seed(0);
    let mut text = |most: usize| -> String {
        (0..random.usize(..=most))
            .map(|_| ['\0', '\u{1}', 'a', 'b', '\u{7f}', 'é'][random.usize(..6)])
            .collect()
    };
    for _ in 0..5000 {
        let (whole, part) = (text(9), text(2));
        let found = Str::from(whole.as_str()).has_part(&part.as_str().into());
        assert_eq!(found, whole.contains(&part), "{part:?} in {whole:?}");
    }
}
