//! Clusters of duplicates within one table.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates;
use super::clusters::Clusters;
use super::model::Model;
use super::rarity::Rarity;
use super::review::{Membership, Review};
use super::scorer::{Scored, Scorer};
use super::table::{Columns, Table};
use crate::base::lists::Lists;
use crate::base::pool;
use crate::base::progress::Progress;

/// How many candidates each record has.
const REACH: usize = 12;
/// Each round counts and learns afresh, from the clusters of the last.
const ROUNDS: usize = 3;
/// A pair under these log odds is dropped. A better one may yet be helped by its clusters.
const HOPELESS: f32 = -12.0;

pub struct Duplicates {
    /// For each row, the most typical row of its cluster.
    pub representatives: Vec<u32>,
    pub scores: Vec<f64>,
    /// Pairs of rows, the likeliest first.
    pub doubtful: Vec<Scored>,
}

/// `known` has each row's earlier label.
pub fn dedupe(
    table: &Table,
    must_agree: Columns,
    known: &[i64],
    progress: &Progress,
) -> Duplicates {
    let tenth = table.row_count() / 10;
    let pairs = candidates::pairs(table, REACH, |_| true);
    progress.advance(4 * tenth);
    let mut clusters = Clusters::new(table, must_agree, known);
    let learn =
        |clusters: &Clusters| Model::learn(table, Rarity::count(table, clusters.all()), &pairs);
    let mut model = learn(&clusters);
    let mut links = rank(&model, &pairs);
    progress.advance(2 * tenth);
    for round in 1..=ROUNDS {
        progress.advance(tenth);
        let before = links.len();
        agglomerate(&model, &links, &mut clusters);
        links.retain(|pair| clusters.root(pair[0]) != clusters.root(pair[1]));
        if round == ROUNDS || links.len() == before {
            break;
        }
        model = learn(&clusters);
        links = rank(&model, &links);
    }
    let roots = clusters.roots();
    let review = Review { model: &model, clusters: &clusters, roots: &roots, links: &links };
    let mut doubtful = review.doubtful_links();
    let mut scores = vec![1.0; table.len()];
    let mut staying = Vec::new();
    for (record, membership) in table.records().zip(review.memberships()) {
        match membership {
            Membership::Stays(score) => {
                scores[record as usize] = score;
                staying.push((roots[record as usize], record));
            }
            Membership::Leaves(pairs) => doubtful.extend(pairs),
        }
    }
    by_row(table, &Lists::group(table.len(), staying.into_iter()), scores, doubtful)
}

/// The pairs that are not hopeless, the likeliest first.
fn rank(model: &Model, pairs: &[[u32; 2]]) -> Vec<[u32; 2]> {
    let parts = pool::map(pairs.chunks(1024), |pairs| {
        let mut scorer = Scorer::new(model);
        let ranked = pairs.iter().filter_map(|&pair| {
            pool::checkpoint();
            let log_odds = scorer.compare_records(pair).against_strangers();
            (log_odds > HOPELESS).then_some((Reverse((log_odds * 256.0) as i32), pair))
        });
        Vec::from_iter(ranked)
    });
    let mut ranked = parts.concat();
    pool::sort(&mut ranked);
    ranked.into_iter().map(|(_, pair)| pair).collect()
}

fn agglomerate(model: &Model, links: &[[u32; 2]], clusters: &mut Clusters) {
    let mut scorer = Scorer::new(model);
    let mut compared = FxHashSet::default();
    for pair in links {
        pool::checkpoint();
        let mut roots = pair.map(|record| clusters.root(record));
        roots.sort_unstable();
        let [first, second] = roots.map(|root| clusters.members(root));
        // Two clusters are compared again when one of them has doubled.
        let sizes = [first, second].map(|members| members.len().ilog2() as u8);
        if roots[0] != roots[1]
            && clusters.may_merge(roots)
            && compared.insert((roots, sizes))
            && scorer.compare_clusters(first, second).log_odds() > 0.0
        {
            clusters.merge(roots);
        }
    }
}

/// Turns the result for records into that for rows. A record in none of the `clusters` is alone.
fn by_row(
    table: &Table,
    clusters: &Lists<u32>,
    mut scores: Vec<f64>,
    doubtful: Vec<Scored>,
) -> Duplicates {
    let mut representatives = table.first_rows.clone();
    for members in clusters.iter() {
        pool::checkpoint();
        match *members {
            [] => {}
            [alone] => scores[alone as usize] = 1.0,
            _ => {
                let row = table.first_rows[most_typical(table, members) as usize];
                members.iter().for_each(|&record| representatives[record as usize] = row);
            }
        }
    }
    let rows = |pair: [u32; 2]| {
        let [a, b] = pair.map(|record| table.first_rows[record as usize]);
        [a.min(b), a.max(b)]
    };
    let mut doubtful =
        Vec::from_iter(doubtful.into_iter().map(|(pair, score)| (rows(pair), score)));
    // Each pair once, with its highest score.
    doubtful.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    doubtful.dedup_by_key(|(rows, _)| *rows);
    doubtful.sort_by(|a, b| b.1.total_cmp(&a.1));
    Duplicates {
        representatives: table
            .record_of
            .iter()
            .map(|&record| representatives[record as usize])
            .collect(),
        scores: table.record_of.iter().map(|&record| scores[record as usize]).collect(),
        doubtful,
    }
}

/// The record whose words the most rows of the cluster have, cell for cell. Then the first.
fn most_typical(table: &Table, members: &[u32]) -> u32 {
    let words = |record: u32| {
        table.filled(record).flat_map(|(column, value)| {
            table.words_of(value).iter().map(move |&word| (column, word))
        })
    };
    let mut holders = FxHashMap::<_, u64>::default();
    for &record in members {
        words(record).for_each(|word| {
            *holders.entry(word).or_default() += u64::from(table.copies[record as usize])
        });
    }
    let rows: u64 = members.iter().map(|&record| u64::from(table.copies[record as usize])).sum();
    // A word counts for a record if over a third of the rows have it, and otherwise against.
    let support = |record: u32| {
        words(record).map(|word| 3 * holders[&word] as i64 - rows as i64).sum::<i64>()
    };
    let rank = |&record: &u32| (support(record), Reverse(table.first_rows[record as usize]));
    members.iter().copied().max_by_key(rank).expect("a cluster has members")
}
