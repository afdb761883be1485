//! Rows on the wire: a header, and then their numbers as they lie in memory.

use bytes::Bytes;
use sepset_model::InterfaceViolation::{self, Malformed, Outside};
use sepset_model::{Interface, Rows, Var};

use crate::v1;

/// The header of some rows, without their numbers, and those numbers.
pub fn encode(rows: &Rows) -> (v1::Rows, Bytes) {
    let mut numbers = Vec::with_capacity(rows.bytes() as usize);
    for (_, column) in rows.columns() {
        numbers.extend_from_slice(bytemuck::cast_slice(column));
    }
    numbers.extend_from_slice(bytemuck::cast_slice(rows.utilities()));
    let header = v1::Rows {
        variables: rows.columns().iter().map(|(id, _)| id.0).collect(),
        count: rows.len() as u32,
        has_utilities: !rows.utilities().is_empty(),
        numbers: Bytes::new(),
    };
    (header, numbers.into())
}

/// Rows whose numbers are still arriving.
pub struct Arriving {
    header: v1::Rows,
    numbers: Vec<u8>,
    expected: usize,
}

impl Arriving {
    /// Checks a header, before any room is made for what it promises.
    pub fn new(header: v1::Rows, hears: &Interface) -> Result<Self, InterfaceViolation> {
        if let Some(&id) = header.variables.iter().find(|&&id| hears.get(Var(id)).is_none()) {
            return Err(Outside(Var(id)));
        }
        let row = 2 * header.variables.len() as u64 + 8 * u64::from(header.has_utilities);
        let expected = row * u64::from(header.count);
        Ok(Self { header, numbers: vec![], expected: expected as usize })
    }

    /// The size that the header promises.
    pub fn bytes(&self) -> u64 {
        self.expected as u64
    }

    /// Takes the next numbers, and returns the rows if those were the last.
    pub fn take(&mut self, bytes: &[u8]) -> Result<Option<Rows>, InterfaceViolation> {
        if self.numbers.len() + bytes.len() > self.expected {
            return Err(Malformed("its numbers do not match its rows"));
        }
        self.numbers.extend_from_slice(bytes);
        if self.numbers.len() < self.expected {
            return Ok(None);
        }
        let length = 2 * self.header.count as usize;
        let (columns, utilities) = self.numbers.split_at(length * self.header.variables.len());
        let columns = self.header.variables.iter().enumerate().map(|(place, &id)| {
            let (positions, _) = columns[place * length..][..length].as_chunks();
            (Var(id), positions.iter().copied().map(u16::from_le_bytes).collect())
        });
        let utilities = utilities.as_chunks().0.iter().copied().map(f64::from_le_bytes);
        Ok(Some(Rows::new(columns, utilities.collect())))
    }
}
