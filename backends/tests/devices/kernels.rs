//! Ranges, nd-ranges, local memory and barriers, on the launch simulator and on a SYCL queue.

use psyforge_ir::kernel::{
    AddressSpace, Argument, ArrayLayout, DataModel, Grid, Index, Kernel, KernelBuilder, Member, simulate,
};
use psyforge_ir::{Access, Const, Storage, Type};
use psyforge_llvm::{Target, assembly};
use psyforge_sycl::{Array, Order, Queue, Usm};

use crate::harness::sycl_device;
use crate::sycl::{build, download, upload};

/// Launches with arrays of `i32`, and checks what the first then holds.
#[track_caller]
fn check(kernel: &Kernel, launches: &[Grid], arguments: &[Argument<&[u32]>], expected: &[u32]) {
    fn bind<'a, M>(arguments: &[Argument<&[u32]>], memories: &'a [M]) -> Vec<Argument<&'a M>> {
        let bind = |(argument, memory): (&Argument<&[u32]>, _)| match *argument {
            Argument::Array(_, layout) => Argument::Array(memory, layout),
            Argument::Scalar(number) => Argument::Scalar(number),
            Argument::Local(layout) => Argument::Local(layout),
        };
        arguments.iter().zip(memories).map(bind).collect()
    }
    let contents = || {
        arguments.iter().map(|argument| if let Argument::Array(words, _) = *argument { words } else { &[0] })
    };
    let store = |words: &[u32]| {
        Storage::from_f64s(Type::I32, &words.iter().map(|&word| word.into()).collect::<Vec<_>>())
    };

    for grid in launches {
        let storages: Vec<Storage> = contents().map(store).collect();
        simulate(kernel, grid, &bind(arguments, &storages)).unwrap();
        assert_eq!(
            storages[0].to_f64s(Type::I32),
            store(expected).to_f64s(Type::I32),
            "simulated over {grid:?}"
        );
    }
    assert!(assembly(kernel, &Target::gpu(90).unwrap()).unwrap().contains(".entry"));
    let Some(device) = sycl_device() else { return };
    let queue = Queue::on(&device, Order::InOrder).unwrap();
    let built = build(&queue, kernel);
    for grid in launches {
        let arrays: Vec<Array> = contents().map(|words| upload(&queue, Usm::Device, words)).collect();
        queue.submit(&built, grid, &bind(arguments, &arrays), &[]).unwrap();
        assert_eq!(download(&arrays[0]), expected, "on {device} over {grid:?}");
    }
}

fn array<'a>(words: &'a [u32], shape: &[usize]) -> Argument<&'a [u32]> {
    Argument::Array(words, ArrayLayout::new(4, shape).unwrap())
}

#[test]
fn every_index_is_right_in_one_two_and_three_dimensions() {
    use Index::*;
    for (global, local) in [(&[6][..], &[3][..]), (&[4, 6], &[2, 3]), (&[4, 6, 10], &[1, 3, 5])] {
        let (rank, items) = (global.len(), global.iter().product::<usize>());
        let k = KernelBuilder::new("indices", rank);
        let out = k.data(k.parameter("out", DataModel::array(1)), Access::Write);
        let all = (0..rank)
            .flat_map(|d| [GlobalId, GlobalSize, LocalId, LocalSize, GroupId, GroupCount].map(|i| (i, d)));
        for (column, (index, dimension)) in all.enumerate() {
            k.store(out, k.add(k.mul(k.linear_index(GlobalId), 6 * rank), column), k.index(index, dimension));
        }
        let of_item = |item: usize, d: usize| {
            let id = item / global[d + 1..].iter().product::<usize>() % global[d];
            [id, global[d], id % local[d], local[d], id / local[d], global[d] / local[d]].map(|n| n as u32)
        };
        let expected: Vec<u32> =
            (0..items).flat_map(|item| (0..rank).flat_map(move |d| of_item(item, d))).collect();
        let zeros = vec![0; expected.len()];
        let grid = Grid::nd_range(global, local).unwrap();
        check(&k.finish().unwrap(), &[grid], &[array(&zeros, &[zeros.len()])], &expected);
    }
}

#[test]
fn a_range_reads_scalars_and_constant_arrays_by_their_strides() {
    let k = KernelBuilder::new("scale", 2);
    let out = k.data(k.parameter("out", DataModel::array(2)), Access::Write);
    let matrix = k.parameter("matrix", DataModel::Array { space: AddressSpace::Constant, rank: 2 });
    let [a, b, c, d] = [Type::I32, Type::I64, Type::F32, Type::F64]
        .map(|ty| k.convert(k.member(k.parameter("term", DataModel::Scalar(ty)), Member::Value), Type::F64));
    let step =
        |d| k.mul(k.index(Index::GlobalId, d), k.convert(k.member(matrix, Member::Stride(d)), Type::I32));
    let element =
        k.convert(k.load(k.data(matrix, Access::Read), Type::I32, k.add(step(0), step(1))), Type::F64);
    let result = k.add(k.mul(element, k.mul(a, c)), k.mul(b, d));
    k.store(out, k.linear_index(Index::GlobalId), k.to_signed(result, Type::I32));

    let scalar = |ty, number| Argument::Scalar(Const::from_f64(ty, number));
    let arguments = [
        array(&[0; 6], &[3, 2]),
        Argument::Array(&[1, 2, 3, 4, 5, 6], ArrayLayout::new(4, &[2, 3]).unwrap().transposed()),
        scalar(Type::I32, 4.0),
        scalar(Type::I64, 400.0),
        scalar(Type::F32, 2.5),
        scalar(Type::F64, 0.25),
    ];
    let grids = [Grid::range(&[3, 2]).unwrap(), Grid::nd_range(&[3, 2], &[3, 1]).unwrap()];
    check(&k.finish().unwrap(), &grids, &arguments, &[110, 140, 120, 150, 130, 160]);
}

#[test]
fn a_work_group_adds_up_in_local_memory_with_a_barrier_in_a_loop() {
    let k = KernelBuilder::new("tree", 2);
    let out = k.data(k.parameter("out", DataModel::array(1)), Access::Write);
    let partial = k.parameter("partial", DataModel::Array { space: AddressSpace::Local, rank: 2 });
    let (partial, own) = (k.data(partial, Access::Write), k.linear_index(Index::LocalId));
    k.store(partial, own, k.linear_index(Index::GlobalId));
    let half = k.uniform_var("half", Type::I32);
    k.set(half, k.shr(k.linear_index(Index::LocalSize), 1));
    k.repeat(|| {
        k.barrier();
        let [near, far] =
            [own, k.add(own, k.get(half))].map(|at| move |k: &KernelBuilder| k.load(partial, Type::I32, at));
        k.when(k.lt(own, k.get(half)), || k.store(partial, own, k.add(near(&k), far(&k))));
        k.update(half, |half| k.shr(half, 1));
        k.ne(k.get(half), 0)
    });
    k.when(k.eq(own, 0), || k.store(out, k.linear_index(Index::GroupId), k.load(partial, Type::I32, 0)));

    let mut expected = [0; 6];
    (0..12 * 16).for_each(|item| expected[item / 16 / 4 * 2 + item % 16 / 8] += item as u32);
    let arguments = [array(&[0; 6], &[6]), Argument::Local(ArrayLayout::new(4, &[4, 8]).unwrap())];
    check(&k.finish().unwrap(), &[Grid::nd_range(&[12, 16], &[4, 8]).unwrap()], &arguments, &expected);
}

#[test]
fn work_items_have_frames_of_their_own_and_cannot_leave_an_array() {
    let k = KernelBuilder::new("scratch", 2);
    let (out, scratch) =
        (k.data(k.parameter("out", DataModel::array(1)), Access::Write), k.array("scratch", Type::I32, 3));
    let own = k.linear_index(Index::GlobalId);
    k.for_each(3, |at| k.store(scratch, at, k.add(k.mul(own, 10), at)));
    k.barrier();
    let is_last = k.eq(own, 3);
    k.store(out, k.select(is_last, 1_000_000, own), k.load(scratch, Type::I32, own));
    let kernel = k.finish().unwrap();

    let grid = Grid::nd_range(&[2, 2], &[2, 2]).unwrap();
    let arguments = [array(&[0; 6], &[4]), array(&[0; 16], &[16])];
    let small = [arguments[0], array(&[0; 16], &[14])];
    let refusal = kernel.signature().check(&grid, &small, size_of_val).unwrap_err();
    assert_eq!(refusal.to_string(), "argument `frames` needs 64 bytes, not 56");
    check(&kernel, &[grid], &arguments, &[0, 11, 22, 32, 0, 0]);
}
