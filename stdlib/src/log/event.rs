//! An event as one line, of text or of JSON.

use std::borrow::Cow;

use ecko_eval::{Form, Map, Result, Value, Vm};

use crate::encode_json;
use crate::json::quote;

fn breaks_line(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}')
}

/// `text` with escapes in place of its control characters.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(breaks_line) {
        return text.into();
    }
    let escape = |letter: char| match letter {
        '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if breaks_line(letter) => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

pub(super) struct Event<'a> {
    pub level: &'a str,
    pub message: String,
    pub fields: &'a Map,
}

impl Event<'_> {
    pub fn text(&self, vm: &Vm, at: Option<&str>) -> Result<String> {
        let mut line = format!("[{}] {}", self.level.to_uppercase(), self.message);
        let at = at.map(Value::from);
        let fields = self.fields.iter().map(|(key, value)| (key.as_str(), value));
        for (key, value) in fields.chain(at.as_ref().map(|at| ("at", at))) {
            let mut text = String::new();
            vm.show(value, Form::Display, &mut text)?;
            vm.runtime().reserve(line.len() + text.len())?;
            for (sign, word) in [(' ', key), ('=', &*text)] {
                line.push(sign);
                let is_special = |letter| matches!(letter, ' ' | '"' | '=') || breaks_line(letter);
                if word.is_empty() || word.contains(is_special) {
                    quote(word, &mut line);
                } else {
                    line.push_str(word);
                }
            }
        }
        Ok(line)
    }

    pub fn json(&self, vm: &mut Vm, at: Option<&str>) -> Result<String> {
        let mut object = ecko_eval::map! { "level" => self.level, "msg" => &*self.message };
        if let Some(at) = at {
            object.insert("at", at);
        }
        let own = object.clone();
        for (key, value) in self.fields.iter() {
            let mut name = key.to_string();
            while own.get(&name).is_some()
                || name != key.as_str() && self.fields.get(&name).is_some()
            {
                name.insert_str(0, "field_");
            }
            // Logging must not fail on what JSON cannot hold, such as NaN or a function.
            let mut shown = String::new();
            let is_json = encode_json(vm, "log", value, false).is_ok();
            let value = if is_json {
                value.clone()
            } else {
                vm.show(value, Form::Display, &mut shown).map(|()| shown.into())?
            };
            object.insert(name, value);
        }
        Ok(encode_json(vm, "log", &object.into(), false)?.to_string())
    }
}
