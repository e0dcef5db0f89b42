//! How many messages had each size. A row has few distinct ones, so this is small, and its percentiles are exact.

use foldhash::HashMap;

#[derive(Default)]
pub(super) struct Sizes {
    /// The latest size and how often it came in a row, which spares most messages the table.
    run: (u32, u64),
    earlier: HashMap<u32, u64>,
}

impl Sizes {
    #[inline]
    pub fn add(&mut self, size: u32, times: u64) {
        if self.run.0 != size
            && let (size, times @ 1..) = std::mem::replace(&mut self.run, (size, 0))
        {
            *self.earlier.entry(size).or_default() += times;
        }
        self.run.1 += times;
    }

    /// A size can come twice.
    fn counts(&self) -> impl Iterator<Item = (u32, u64)> {
        self.earlier.iter().map(|(&size, &times)| (size, times)).chain((self.run.1 > 0).then_some(self.run))
    }

    pub fn merge(&mut self, other: &Sizes) {
        other.counts().for_each(|(size, times)| self.add(size, times));
    }

    pub fn count(&self) -> u64 {
        self.counts().map(|(_, times)| times).sum()
    }

    pub fn bytes(&self) -> u64 {
        self.counts().map(|(size, times)| u64::from(size) * times).sum()
    }

    /// For each percentage, the smallest size that so many messages do not exceed.
    pub fn percentiles<const N: usize>(&self, percentages: [u64; N]) -> [u32; N] {
        let mut sizes: Vec<(u32, u64)> = self.counts().collect();
        sizes.sort_unstable();
        percentages.map(|percentage| {
            let (rank, mut seen) = ((self.count() * percentage).div_ceil(100), 0);
            let reaching = sizes.iter().find(|(_, times)| {
                seen += times;
                seen >= rank
            });
            reaching.map_or(0, |&(size, _)| size)
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn percentiles_are_sizes_that_occurred() {
        let mut sizes = super::Sizes::default();
        [(10, 90), (500, 9), (70_000, 1)].into_iter().for_each(|(size, times)| sizes.add(size, times));
        assert_eq!(sizes.percentiles([50, 90, 91, 99, 100]), [10, 10, 500, 500, 70_000]);
        assert_eq!((sizes.count(), sizes.bytes()), (100, 75_400));
    }
}
