//! Rows on the wire: a header, and then their numbers.

use bytes::Bytes;
use sepset_model::InterfaceViolation::{self, Malformed, Outside};
use sepset_model::{Interface, Rows, Var};

use crate::v1;

/// The header of some rows, without their numbers, and those numbers.
pub fn encode(rows: &Rows) -> (v1::Rows, Bytes) {
    let mut numbers = Vec::with_capacity(rows.bytes() as usize);
    let positions = rows.columns().iter().flat_map(|(_, column)| &**column);
    let narrow = positions.fold(0, |bits, position| bits | position) <= u8::MAX.into();
    for (_, column) in rows.columns() {
        match narrow {
            true => numbers.extend(column.iter().map(|&position| position as u8)),
            false => numbers.extend_from_slice(bytemuck::cast_slice(column)),
        }
    }
    numbers.extend_from_slice(bytemuck::cast_slice(rows.utilities()));
    let header = v1::Rows {
        variables: rows.columns().iter().map(|(id, _)| id.0).collect(),
        count: rows.len() as u32,
        has_utilities: !rows.utilities().is_empty(),
        numbers: Bytes::new(),
        narrow,
    };
    (header, numbers.into())
}

/// Rows whose numbers are still arriving.
pub struct Arriving {
    header: v1::Rows,
    numbers: Vec<u8>,
}

impl Arriving {
    /// Checks a header, before any room is made for what it promises.
    pub fn new(header: v1::Rows, hears: &Interface) -> Result<Self, InterfaceViolation> {
        if let Some(&id) = header.variables.iter().find(|&&id| hears.get(Var(id)).is_none()) {
            return Err(Outside(Var(id)));
        }
        Ok(Self { header, numbers: vec![] })
    }

    /// The size in memory that the header promises.
    pub fn bytes(&self) -> u64 {
        self.size(2)
    }

    /// The size of the numbers, if a position takes `width` bytes.
    fn size(&self, width: usize) -> u64 {
        let row = width * self.header.variables.len() + 8 * usize::from(self.header.has_utilities);
        row as u64 * u64::from(self.header.count)
    }

    /// Takes the next numbers, and returns the rows if those were the last.
    pub fn take(&mut self, bytes: &[u8]) -> Result<Option<Rows>, InterfaceViolation> {
        let width = if self.header.narrow { 1 } else { 2 };
        let expected = self.size(width) as usize;
        if self.numbers.len() + bytes.len() > expected {
            return Err(Malformed("its numbers do not match its rows"));
        }
        self.numbers.extend_from_slice(bytes);
        if self.numbers.len() < expected {
            return Ok(None);
        }
        let length = width * self.header.count as usize;
        let (columns, utilities) = self.numbers.split_at(length * self.header.variables.len());
        let columns = self.header.variables.iter().enumerate().map(|(place, &id)| {
            let bytes = &columns[place * length..][..length];
            let column = match self.header.narrow {
                true => bytes.iter().copied().map(u16::from).collect(),
                false => bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect(),
            };
            (Var(id), column)
        });
        let utilities = utilities.as_chunks().0.iter().copied().map(f64::from_le_bytes);
        Ok(Some(Rows::new(columns, utilities.collect())))
    }
}
