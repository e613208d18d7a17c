//! Works out where a file's header is and which delimiter it uses. Where that is in doubt, it says so.

use ecko_eval::{Error, Result, Value, Vm};

use super::USUAL;
use super::records::{Delimiters, Record, Records};

/// How many records below the header are looked at.
const SAMPLE: usize = 20;

/// Moves `records` past what comes before the header, and returns the delimiter.
pub(super) fn find_header(
    vm: &mut Vm,
    records: &mut Records,
    given: Option<char>,
    skip: Option<usize>,
) -> Result<Delimiters> {
    for _ in 0..skip.unwrap_or(0) {
        let mut cursor = records.position;
        if records.line(vm, &mut cursor)?.is_none() {
            break;
        }
        records.position = cursor;
    }
    let mut after = records.position;
    let declared = records.line(vm, &mut after)?.and_then(declared_delimiter);
    if declared.is_some() {
        records.position = after;
    }
    let delimiter = match given.or(declared) {
        Some(delimiter) => delimiter,
        None => sniff(vm, records)?,
    };
    let mut delimiters = Delimiters::new(&[delimiter]);
    let (mut cursor, mut header) = (records.position, Record::default());
    delimiters.are_padded = records.next(vm, Some(&mut cursor), &delimiters, &mut header)?
        && records.is_padded(&header);
    match &sample(vm, records, &delimiters)?[..] {
        [header, below @ ..] if skip != Some(0) && is_title(records, header, below) => {
            Err(title(records, header, "`skip: 0` if it is the header"))
        }
        _ => Ok(delimiters),
    }
}

fn is_title(records: &Records, first: &Record, below: &[Record]) -> bool {
    let width = first.cells.len();
    let is_lone_cell = width > 1 && first.is_filled(0) && !(1..width).any(|at| first.is_filled(at));
    let is_wider = |record: &&Record| (width..record.cells.len()).any(|at| record.is_filled(at));
    let wider = below.iter().filter(is_wider).count();
    // Labels that span columns leave gaps, above a full row of names, above the data.
    let has_number = |record: &Record| {
        records.cells(record).any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_spanning = below.split_first().is_some_and(|(names, data)| {
        (1..width).any(|at| first.is_filled(at - 1) && !first.is_filled(at))
            && names.cells.len() == width
            && (0..width).all(|at| names.is_filled(at))
            && !has_number(names)
            && data.iter().any(has_number)
    });
    !first.is_unclosed && (is_lone_cell || is_spanning || wider >= 2 && 2 * wider > below.len())
}

/// The delimiter in a line such as `sep=;`, which Excel reads and writes.
fn declared_delimiter(line: &str) -> Option<char> {
    line.trim_matches('"').strip_prefix("sep=")?.parse().ok()
}

/// The header and the records below it, without consuming them.
fn sample(vm: &mut Vm, records: &mut Records, delimiters: &Delimiters) -> Result<Vec<Record>> {
    let mut cursor = records.position;
    let (mut sample, mut record) = (Vec::new(), Record::default());
    while sample.len() <= SAMPLE && records.next(vm, Some(&mut cursor), delimiters, &mut record)? {
        sample.push(std::mem::take(&mut record));
    }
    Ok(sample)
}

fn title(records: &Records, header: &Record, otherwise: &str) -> Error {
    let (text, line) = (Value::from(records.raw(header)).brief(), header.line);
    let advice = format!("pass `skip: {line}` to start below it, or {otherwise}");
    records.error(line, format!("{text} looks like a title above the header - {advice}"))
}

fn sniff(vm: &mut Vm, records: &mut Records) -> Result<char> {
    let mixed = sample(vm, records, &Delimiters::new(&USUAL))?;
    let [header, below @ ..] = &mixed[..] else { return Ok(',') };
    let used: Vec<char> =
        USUAL.into_iter().filter(|&delimiter| records.uses(header, delimiter)).collect();
    let separated = below.iter().filter(|record| record.cells.len() > 1).count();
    match used[..] {
        [] if 2 * separated > below.len() && !header.is_unclosed => {
            Err(title(records, header, r#"`delimiter: ","` to read one column"#))
        }
        [] => Ok(','),
        [delimiter] => Ok(delimiter),
        _ => {
            let mut fitting = Vec::new();
            for &delimiter in &used {
                let sample = sample(vm, records, &Delimiters::new(&[delimiter]))?;
                let fits = |record: &Record| {
                    !record.is_unclosed && record.cells.len() == sample[0].cells.len()
                };
                fitting.extend(sample.iter().all(fits).then_some(delimiter));
            }
            let [delimiter] = fitting[..] else {
                let names: Vec<_> =
                    used.iter().map(|&delimiter| Value::from(delimiter).brief()).collect();
                let advice = "say which with `delimiter:`, or pass `skip:` if this is a title";
                return Err(records.error(
                    header.line,
                    format!("the delimiter could be {} - {advice}", names.join(" or ")),
                ));
            };
            Ok(delimiter)
        }
    }
}
