//! The nearest labelled rows vote.

const NEIGHBOURS: usize = 48;
/// The prior's share of the votes. The score is a log-loss, so a lucky majority must not become a confident one.
const PRIOR_VOTES: f64 = 2.0;

/// Each class's probability for one row. `labelled` holds the labelled rows end to end.
pub fn vote(row: &[f32], labelled: &[f32], labels: &[usize], prior: &[f64]) -> Vec<f64> {
    let mut others: Vec<(f32, usize)> = labelled
        .chunks(row.len())
        .map(|other| row.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum())
        .zip(labels.iter().copied())
        .collect();
    let count = NEIGHBOURS.min(others.len());
    others.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));

    let total = count as f64 + PRIOR_VOTES;
    let mut shares: Vec<f64> = prior.iter().map(|p| p * PRIOR_VOTES / total).collect();
    for &(_, class) in &others[..count] {
        shares[class] += 1.0 / total;
    }
    shares
}
