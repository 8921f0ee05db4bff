//! K winners take all.

use psyforge_builtins::Vector;
use psyforge_core::library::KWTAMechanism;
use psyforge_ir::Value;

use super::Lowering;
use crate::storage::CauseKind;

impl Lowering<'_> {
    /// Shifts the input, so that the threshold falls between the winners and the others.
    pub(super) fn favour_winners(self, input: &Vector) -> Vector {
        let keys = KWTAMechanism::FIELDS;
        let (site, m) = (self.site, self.site.m);
        let (units, winners) = (m.number(input.len() as f64), self.winners(input.len()));
        let (threshold, ratio) = (site.scalar(keys.threshold), site.scalar(keys.ratio));
        let gaps = input.map(&m, |x| m.sub(threshold, x));
        let count = |holds: &dyn Fn(Value) -> Value| {
            gaps.fold(&m, m.number(0.0), |n, gap| m.add(n, m.select(holds(gap), m.number(1.0), 0.0)))
        };
        let below = gaps.map(&m, |own| count(&|gap| m.lt(gap, own)));
        // The gap that sorting would put at a position is the greatest with no more than that many below it.
        let sorted = |position: Value| {
            gaps.zip(&m, &below, |gap, below| m.select(m.le(below, position), gap, f64::NEG_INFINITY)).max(&m)
        };
        let last_winner = sorted(m.max(m.sub(winners, 1.0), 0.0));
        let (won, lost) = if site.is_on(keys.average_based) {
            let ahead =
                gaps.fold(&m, m.number(0.0), |sum, gap| m.add(sum, m.min(m.sub(gap, last_winner), 0.0)));
            let total = m.fma(last_winner, winners, ahead);
            (m.div(total, winners), m.div(m.sub(gaps.sum(&m), total), m.sub(units, winners)))
        } else {
            (last_winner, sorted(winners))
        };
        let shift = m.add(m.mul(lost, ratio), m.mul(won, m.sub(1.0, ratio)));
        let shift = if site.is_on(keys.inhibition_only) { m.min(0.0, shift) } else { shift };
        input.map(&m, |x| m.add(x, shift))
    }

    /// The number of winners.
    fn winners(self, units: usize) -> Value {
        let (site, m) = (self.site, self.site.m);
        let (stated, units) = (site.scalar(KWTAMechanism::FIELDS.k_value), m.number(units as f64));
        let share = m.mul(stated, units);
        // Python rounds a half to the even neighbour.
        let up = m.floor(m.add(share, 0.5));
        let rounded = m.select(m.eq(m.sub(up, share), 0.5), m.mul(m.floor(m.mul(up, 0.5)), 2.0), up);
        let winners = m.select(m.lt(stated, 1.0), rounded, m.floor(stated));
        let impossible = m.or(m.lt(stated, 0.0), m.gt(winners, units));
        let path = site.cx.graph[site.id].path.join(KWTAMechanism::FIELDS.k_value.name());
        site.cx.flag_if(
            impossible,
            CauseKind::InvalidParameter,
            path,
            "must be from 0 to the number of units",
        );
        winners
    }
}
