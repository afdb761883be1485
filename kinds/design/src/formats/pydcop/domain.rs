//! A pyDCOP domain, and the words that name its values in a tuple.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use sepset_api::{Node, Refusal};

use super::scalars;
use crate::expression::Value;
use crate::formats::common::{Declared, Quota, States, parse_range};

/// Its states are named as they were typed.
pub struct Domain {
    pub states: Rc<States>,
    /// The states that Python's `str` writes otherwise, such as `True` for `on`, by that text.
    printed: HashMap<String, usize>,
}

impl Domain {
    pub fn read(node: &Node, quota: &mut Quota) -> Result<Self, Refusal> {
        let list = node.require("values")?;
        Self::of_values(list.one_or_more(), quota).map_err(|refusal| list.locate(refusal))
    }

    fn of_values(items: &[Node], quota: &mut Quota) -> Result<Self, Refusal> {
        let mut members = Vec::new();
        for item in items {
            // A state needs a name, which an empty value lacks.
            let text = match item.text() {
                Ok("") => "''",
                Err(_) if item.is_null() => "null",
                text => text?,
            };
            let is_numeric = text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
            let may_be_range = items.len() == 1 || item.is_plain() && is_numeric;
            let range =
                if may_be_range { parse_range(text).map_err(|r| item.locate(r))? } else { None };
            match range {
                Some(range) if items.len() == 1 => {
                    let states = quota.range(range, scalars::unquoted)?;
                    return Ok(Self { states, printed: HashMap::default() });
                }
                Some(range) => {
                    members
                        .extend(quota.expand(range)?.map(|name| (scalars::unquoted(&name), name)));
                }
                None => members.push((scalars::value(item)?, text.to_owned())),
            }
        }
        // A value that is repeated, in any spelling, is one value.
        let mut seen = HashSet::default();
        members.retain(|(value, _)| seen.insert((value.key(), value.printed())));
        let (values, names): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let printed =
            values.iter().enumerate().filter_map(|(at, value)| Some((value.printed()?, at)));
        let printed = printed.filter(|(text, at)| *text != names[*at]).collect();
        let states = States::new(names, scalars::unquoted, &quota.memory)?.with_values(values);
        Ok(Self { states: states.into(), printed })
    }

    /// The state that a word of a tuple names. pyDCOP matches what `str` writes.
    pub fn position(&self, word: &str, variable: &Declared) -> Result<usize, Refusal> {
        let named = self.printed.get(word).copied().or_else(|| self.states.position(word));
        let equal = || self.states.position_of_value(&scalars::unquoted(word));
        named.or_else(equal).map_or_else(|| variable.require(word), Ok)
    }

    /// The state that a scalar on its own names. pyDCOP matches its value, unless that is a string.
    pub fn position_of(&self, node: &Node, variable: &Declared) -> Result<usize, Refusal> {
        let equal = match scalars::value(node)? {
            Value::Text(_) => None,
            value => self.states.position_of_value(&value),
        };
        equal.map_or_else(|| self.position(node.text()?, variable), Ok).map_err(|r| node.locate(r))
    }
}
