//! How much each link has carried when, in bounded memory.

/// The spans of time that are told apart. When they run out, each two become one.
const SPANS: usize = 128;

/// The bytes that links have carried.
pub(crate) struct Loads {
    /// The nanoseconds of each span.
    pub(crate) span: u64,
    /// For each link, by span; none for a link that has carried nothing.
    pub(crate) bytes: Vec<Vec<f64>>,
}

impl Loads {
    pub(crate) fn new(links: usize) -> Self {
        Self {
            span: 1,
            bytes: vec![Vec::new(); links],
        }
    }

    /// Notes that `route` carried `rate` bytes a nanosecond between two times.
    pub(crate) fn add(&mut self, route: &[usize], rate: f64, from: u64, to: u64) {
        while to / self.span >= SPANS as u64 {
            self.span *= 2;
            for spans in &mut self.bytes {
                *spans = spans.chunks(2).map(|pair| pair.iter().sum()).collect();
            }
        }
        for index in from / self.span..to.div_ceil(self.span) {
            let overlap =
                to.min((index + 1).saturating_mul(self.span)) - from.max(index * self.span);
            for &link in route {
                let spans = &mut self.bytes[link];
                spans.resize(spans.len().max(index as usize + 1), 0.0);
                spans[index as usize] += rate * overlap as f64;
            }
        }
    }
}
