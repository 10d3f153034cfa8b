//! Quantising. A plain value is a row of *numbers* (`f64`, as written) and an equally long row of *lanes*
//! (`u32`, as sent). A [`Plan`] turns one into the other without looking at a type.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use smallvec::SmallVec;

use super::{Fault, Linear, Scale, Type, Value};
use crate::bits::{mask, width};
use crate::limits::MAX_COMPONENT_NUMBERS;

/// How one lane is made.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Op {
    Steps(Linear),
    /// An `f32`'s bits, rearranged so that near values have near lanes.
    Exact {
        min: f32,
        max: f32,
    },
    Angle(Linear),
    /// Which part is largest. The three other parts follow.
    Rotation,
    /// The low half of an integer. The high half follows.
    Wide {
        min: i64,
        max: i64,
    },
    /// Whether an option has a value, which takes the next so many lanes.
    Present(usize),
    /// Made together with an earlier lane.
    Follows,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Lane {
    op: Op,
    pub max: u32,
    pub bits: u32,
}

impl Lane {
    /// How many of the lanes after this one are unused if it has this value: those of an empty option.
    #[inline]
    pub fn unused_after(&self, value: u32) -> usize {
        if let (Op::Present(inner), 0) = (self.op, value) { inner } else { 0 }
    }
}

/// Lends `job` a row of zeros, which is on the stack if it is no longer than a component's can be.
#[inline(always)]
pub(crate) fn with_scratch<N: Copy + Default, T>(len: usize, job: impl FnOnce(&mut [N]) -> T) -> T {
    const SHORT: usize = 12;
    let (mut short, mut long, mut longer);
    job(if len <= SHORT {
        short = [N::default(); SHORT];
        &mut short[..len]
    } else if len <= MAX_COMPONENT_NUMBERS {
        long = [N::default(); MAX_COMPONENT_NUMBERS];
        &mut long[..len]
    } else {
        longer = vec![N::default(); len];
        &mut longer
    })
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Plan(pub SmallVec<[Lane; 4]>);

impl Scale {
    /// The lowest and the highest step.
    pub(crate) fn steps(&self) -> (f64, f64) {
        let step = |value: f64| (value * (1.0 / self.precision) + 0.5).floor();
        (step(self.min), step(self.max))
    }
}

impl Plan {
    pub fn of(ty: &Type) -> Self {
        let mut plan = Self::default();
        plan.add(ty);
        plan
    }

    fn push(&mut self, op: Op, max: u32) {
        self.0.push(Lane { op, max, bits: width(max.into()).max(1) });
    }

    fn steps(&mut self, per_unit: f64, (low, high): (f64, f64)) {
        self.push(Op::Steps(Linear::steps(per_unit, low, high)), (high - low) as u32);
    }

    /// Appends the lanes of a plain type.
    pub fn add(&mut self, ty: &Type) {
        match ty {
            Type::Bool => self.steps(1.0, (0.0, 1.0)),
            Type::Enum(variants) => self.steps(1.0, (0.0, variants.len() as f64 - 1.0)),
            &Type::Int(min, max) if max - min <= u32::MAX.into() => self.steps(1.0, (min as f64, max as f64)),
            &Type::Int(min, max) => {
                self.push(Op::Wide { min, max }, u32::MAX);
                self.push(Op::Follows, ((max >> 32) - (min >> 32)) as u32);
            }
            &Type::Angle(bits) => self.push(Op::Angle(Linear::angle(bits)), mask(bits.into()) as u32),
            &Type::Rotation(bits) => {
                self.push(Op::Rotation, 3);
                // An even number of steps makes zero exact.
                (0..3).for_each(|_| self.push(Op::Follows, mask(bits.into()) as u32 - 1));
            }
            Type::Option(inner) => {
                let at = self.0.len();
                self.push(Op::Follows, 1);
                self.add(inner);
                self.0[at].op = Op::Present(self.0.len() - at - 1);
            }
            Type::Struct(members) => members.iter().for_each(|member| self.add(&member.ty)),
            _ => {
                for scale in ty.scales() {
                    match scale.precision() {
                        Some(precision) => self.steps(1.0 / precision, scale.steps()),
                        None => self.push(Op::Exact { min: scale.min as f32, max: scale.max as f32 }, u32::MAX),
                    }
                }
            }
        }
    }
}

/// Fails with the index of the first number that has no lane.
#[inline]
pub(crate) fn quantise(plan: &[Lane], numbers: &[f64], lanes: &mut [u32]) -> Result<(), usize> {
    let (numbers, lanes) = (&numbers[..plan.len()], &mut lanes[..plan.len()]);
    let mut at = 0;
    while at < plan.len() {
        if let Op::Steps(linear) = &plan[at].op {
            lanes[at] = linear.lane(numbers[at]).ok_or(at)?;
            at += 1;
        } else {
            at += quantise_other(&plan[at..], &numbers[at..], &mut lanes[at..]).ok_or(at)?;
        }
    }
    Ok(())
}

impl Plan {
    /// Its lanes if all are linear, and else none.
    pub fn linear(&self) -> Vec<Linear> {
        let linear = |lane: &Lane| match lane.op {
            Op::Steps(linear) | Op::Angle(linear) => Some(linear),
            _ => None,
        };
        self.0.iter().map(linear).collect::<Option<_>>().unwrap_or_default()
    }
}

/// Returns how many lanes it made.
#[inline]
fn quantise_other(plan: &[Lane], numbers: &[f64], lanes: &mut [u32]) -> Option<usize> {
    let number = numbers[0];
    match plan[0].op {
        Op::Angle(linear) => {
            lanes[0] = linear.lane(number).or_else(|| linear.lane(number % TAU))?;
            Some(1)
        }
        Op::Exact { min, max } => {
            // Adding zero turns -0 into 0.
            let single = number as f32 + 0.0;
            lanes[0] = if single < 0.0 { !single.to_bits() } else { single.to_bits() | 1 << 31 };
            (min..=max).contains(&single).then_some(1)
        }
        Op::Wide { min, max } => {
            let value = number as i64;
            (lanes[0], lanes[1]) = (value as u32, ((value >> 32) - (min >> 32)) as u32);
            (min..=max).contains(&value).then_some(2)
        }
        Op::Present(inner) => {
            lanes[..=inner].fill(0);
            lanes[0] = (number != 0.0).into();
            Some(if number == 0.0 { inner + 1 } else { 1 })
        }
        Op::Rotation => {
            let parts = &numbers[..4];
            let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
            // At a right angle two parts tie, and rounding must not decide between them: a predictor would disagree.
            let nearly = parts.iter().fold(0.0, |most: f64, part| most.max(part.abs())) * 0.999_999;
            let largest = parts.iter().position(|part| part.abs() >= nearly).unwrap_or(0);
            let half = f64::from(plan[1].max / 2);
            let scale = half / FRAC_1_SQRT_2 / length.copysign(parts[largest]);
            lanes[0] = largest as u32;
            for (lane, part) in lanes[1..4].iter_mut().zip((0..4).filter(|&part| part != largest)) {
                *lane = ((parts[part] * scale + half + 0.5) as u32).min(plan[1].max);
            }
            (length.is_finite() && length > 1e-6).then_some(4)
        }
        Op::Steps(_) | Op::Follows => unreachable!("the lane is made elsewhere"),
    }
}

/// Says why [`quantise`] failed at `at`.
#[cold]
pub(crate) fn refusal(plan: &[Lane], numbers: &[f64], at: usize) -> Fault {
    let number = numbers[at];
    let (min, max) = match plan[at].op {
        Op::Rotation => return Fault::new(format!("{:?} is not a rotation", &numbers[at..at + 4])),
        _ if !number.is_finite() => return Fault::new(format!("{number} is not a finite number")),
        Op::Steps(linear) => (linear.number(0), linear.number(plan[at].max)),
        Op::Exact { min, max } => (min.into(), max.into()),
        Op::Wide { min, max } => (min as f64, max as f64),
        _ => (f64::MIN, f64::MAX),
    };
    let show = |value: f64| if value.abs() < 1e16 { format!("{value}") } else { format!("{value:e}") };
    Fault::new(format!("{} is outside the range {} to {}", show(number), show(min), show(max)))
}

/// Lanes past their largest value read as that value.
pub(crate) fn dequantise(plan: &[Lane], lanes: &[u32], numbers: &mut [f64]) {
    let (lanes, numbers) = (&lanes[..plan.len()], &mut numbers[..plan.len()]);
    for (at, lane) in plan.iter().enumerate() {
        let value = |offset: usize| lanes[at + offset].min(plan[at + offset].max);
        // The usual lane is tested for first, which is quicker than a jump through a table.
        if let Op::Steps(linear) = &lane.op {
            numbers[at] = linear.number(value(0));
            continue;
        }
        match lane.op {
            Op::Exact { min, max } => {
                numbers[at] = single(value(0)).max(min).min(max).into();
            }
            Op::Angle(_) => {
                let turns = f64::from(value(0)) / (f64::from(lane.max) + 1.0);
                numbers[at] = (if turns < 0.5 { turns } else { turns - 1.0 }) * TAU;
            }
            Op::Wide { min, max } => {
                numbers[at] = whole(min, value(0), value(1)).clamp(min, max) as f64;
            }
            Op::Present(_) => numbers[at] = value(0).into(),
            Op::Rotation => {
                let (largest, half) = (value(0) as usize, f64::from(plan[at + 1].max / 2));
                let mut rest = 1.0;
                for (offset, part) in (1..4).zip((0..4).filter(|&part| part != largest)) {
                    numbers[at + part] = (f64::from(value(offset)) - half) / half * FRAC_1_SQRT_2;
                    rest -= numbers[at + part] * numbers[at + part];
                }
                numbers[at + largest] = rest.max(0.0).sqrt();
            }
            Op::Steps(_) | Op::Follows => {}
        }
    }
}

fn single(lane: u32) -> f32 {
    f32::from_bits(if lane >> 31 == 1 { lane & !(1 << 31) } else { !lane })
}

fn whole(min: i64, low: u32, high: u32) -> i64 {
    (i64::from(high) + (min >> 32)) << 32 | i64::from(low)
}

/// Whether an honest sender could have made these lanes.
#[inline]
pub(crate) fn in_range(plan: &[Lane], lanes: &[u32]) -> bool {
    let mut at = 0;
    while let Some(lane) = plan.get(at) {
        let value = lanes[at];
        let sound = match lane.op {
            Op::Exact { min, max } => (min..=max).contains(&single(value)) && single(value).to_bits() != 1 << 31,
            Op::Wide { min, max } => (min..=max).contains(&whole(min, value, lanes[at + 1])),
            Op::Rotation => {
                let mut parts = [0.0; 4];
                dequantise(&plan[at..at + 4], &lanes[at..], &mut parts);
                // The largest part is at least a half, give or take the coarsest precision.
                parts[value as usize] > 0.25
            }
            _ => value <= lane.max,
        };
        if !sound {
            return false;
        }
        at += 1 + lane.unused_after(value);
    }
    true
}

/// The length of the rows of a plain type.
pub(crate) fn len(ty: &Type) -> usize {
    match ty {
        Type::Int(min, max) if max - min > u32::MAX.into() => 2,
        Type::Vec2(_) => 2,
        Type::Vec3(_) => 3,
        Type::Rotation(_) => 4,
        Type::Option(inner) => 1 + len(inner),
        Type::Struct(members) => members.iter().map(|member| len(&member.ty)).sum(),
        _ => 1,
    }
}

/// Writes a value of a plain type at the start of `numbers`.
pub(crate) fn flatten(ty: &Type, value: &Value, numbers: &mut [f64]) -> Result<(), Fault> {
    match (ty, value) {
        (Type::Bool, &Value::Bool(value)) => numbers[0] = u8::from(value).into(),
        (Type::Int(..) | Type::Float(_) | Type::Angle(_), &Value::Int(value)) => numbers[0] = value as f64,
        (Type::Int(..), &Value::Float(value)) if value.fract() == 0.0 => numbers[0] = value,
        (Type::Float(_) | Type::Angle(_), &Value::Float(value)) => numbers[0] = value,
        (Type::Vec2(_), Value::Vec2(parts)) => numbers[..2].copy_from_slice(parts),
        (Type::Vec3(_), Value::Vec3(parts)) => numbers[..3].copy_from_slice(parts),
        (Type::Rotation(_), Value::Rotation(parts)) => numbers[..4].copy_from_slice(parts),
        (Type::Enum(variants), Value::Text(name)) => match variants.iter().position(|variant| variant == name) {
            Some(index) => numbers[0] = index as f64,
            None => return Err(Fault::new(format!("`{name}` is not one of {}", variants.join(", ")))),
        },
        (Type::Option(_), Value::None) => numbers[0] = 0.0,
        (Type::Option(inner), _) => {
            numbers[0] = 1.0;
            flatten(inner, value, &mut numbers[1..])?;
        }
        (Type::Struct(members), _) => {
            let mut at = 0;
            value.each_member(members, |index, value| {
                let start = at;
                at += len(&members[index].ty);
                flatten(&members[index].ty, value, &mut numbers[start..])
            })?;
        }
        _ => return Err(Fault::expected(ty.noun(), value)),
    }
    Ok(())
}

/// The inverse of [`flatten`].
pub(crate) fn inflate(ty: &Type, numbers: &[f64]) -> Value {
    match ty {
        Type::Bool => Value::Bool(numbers[0] != 0.0),
        Type::Int(..) => Value::Int(numbers[0] as i64),
        Type::Vec2(_) => Value::Vec2([numbers[0], numbers[1]]),
        Type::Vec3(_) => Value::Vec3([numbers[0], numbers[1], numbers[2]]),
        Type::Rotation(_) => Value::Rotation([numbers[0], numbers[1], numbers[2], numbers[3]]),
        Type::Enum(variants) => Value::Text(variants[numbers[0] as usize].clone()),
        Type::Option(_) if numbers[0] == 0.0 => Value::None,
        Type::Option(inner) => inflate(inner, &numbers[1..]),
        Type::Struct(members) => {
            let mut at = 0;
            let member = |member: &super::Field| {
                at += len(&member.ty);
                (member.name.clone(), inflate(&member.ty, &numbers[at - len(&member.ty)..]))
            };
            Value::Struct(members.iter().map(member).collect())
        }
        _ => Value::Float(numbers[0]),
    }
}

/// Lends `read` the numbers that `lanes` stand for.
#[inline(always)]
pub(crate) fn with_numbers<T>(plan: &[Lane], lanes: &[u32], read: impl FnOnce(&mut [f64]) -> T) -> T {
    with_scratch(plan.len(), |numbers| {
        dequantise(plan, lanes, numbers);
        read(numbers)
    })
}

/// The value that `lanes` stand for.
pub(crate) fn read(ty: &Type, plan: &[Lane], lanes: &[u32]) -> Value {
    with_numbers(plan, lanes, |numbers| inflate(ty, numbers))
}
