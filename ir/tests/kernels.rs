//! Data models, and what kernels and their launches refuse. What launches compute is tested with the devices.

use psyforge_ir::kernel::{
    AddressSpace, Argument, ArrayLayout, DataModel, FlatArgument, Grid, Index, Kernel, KernelBuilder,
    KernelError, Member, simulate,
};
use psyforge_ir::{Access, Builder, Const, Expr, Program, Stmt, Storage, Type, verify};

const LOCAL: DataModel = DataModel::Array { space: AddressSpace::Local, rank: 1 };

fn words(len: usize) -> ArrayLayout {
    ArrayLayout::new(8, &[len]).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, KernelError>, reason: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn an_arrays_kernel_form_is_its_host_form_without_owner_and_queue() {
    use Member::*;
    let members =
        |form: Vec<(Member, DataModel)>| form.into_iter().map(|(member, _)| member).collect::<Vec<_>>();
    let (matrix, extents) = (DataModel::array(2), [Shape(0), Shape(1), Stride(0), Stride(1)]);
    assert_eq!(
        members(matrix.host_form()),
        [&[Owner, ItemCount, ItemSize, Data, Queue][..], &extents].concat()
    );
    assert_eq!(members(matrix.kernel_form()), [&[ItemCount, ItemSize, Data][..], &extents].concat());
    assert_eq!([1, 2, 3].map(|rank| DataModel::array(rank).kernel_form().len()), [5, 7, 9]);
    assert_eq!(matrix.kernel_form()[2].1, DataModel::Pointer(AddressSpace::Global));
    assert_eq!(LOCAL.kernel_form()[2].1, DataModel::Pointer(AddressSpace::Local));
    for model in [DataModel::Queue, DataModel::Event] {
        assert_eq!((members(model.host_form()), model.kernel_form()), (vec![Owner], vec![]));
    }
}

#[test]
fn an_argument_flattens_to_its_kernel_form() {
    let layout = ArrayLayout::new(4, &[2, 3]).unwrap().transposed();
    let number = |number| FlatArgument::Number(Const::from_bits(Type::I64, number));
    assert_eq!(
        Argument::Array("memory", layout).flatten().collect::<Vec<_>>(),
        [number(6), number(4), FlatArgument::Data("memory"), number(3), number(2), number(1), number(3)]
    );
    assert_refused(ArrayLayout::new(4, &[2, 0]), "is empty");
    assert_refused(ArrayLayout::new(4, &[]), "1, 2 or 3 dimensions");
    assert_refused(ArrayLayout::new(4, &[usize::MAX / 2]), "too large");
}

#[test]
fn what_cannot_be_a_parameter_is_refused() {
    let array = |space, rank| DataModel::Array { space, rank };
    for (model, reason) in [
        (DataModel::Queue, "`x` is a queue, which cannot be a kernel's argument: it exists only on the host"),
        (DataModel::Event, "`x` is an event"),
        (DataModel::Pointer(AddressSpace::Global), "pass an array"),
        (DataModel::Scalar(Type::Bool), "pass an i32"),
        (array(AddressSpace::Private, 1), "only global, constant and local"),
        (array(AddressSpace::Generic, 1), "only global, constant and local"),
        (array(AddressSpace::Global, 4), "1, 2 or 3 dimensions"),
    ] {
        let k = KernelBuilder::new("k", 1);
        k.parameter("x", model);
        assert_refused(k.finish(), reason);
    }
}

#[test]
fn a_malformed_kernel_is_refused() {
    const CONSTANT: DataModel = DataModel::Array { space: AddressSpace::Constant, rank: 1 };
    type Mistake = fn(&KernelBuilder);
    let mistakes: [(Mistake, &str); 8] = [
        (|k| _ = k.data(k.parameter("x", CONSTANT), Access::Write), "cannot be written"),
        (|k| _ = k.data(k.parameter("x", DataModel::Scalar(Type::F32)), Access::Read), "has no data"),
        (|k| _ = k.member(k.parameter("x", DataModel::array(1)), Member::Queue), "no number Queue"),
        (|k| _ = k.member(k.parameter("x", DataModel::array(1)), Member::Shape(1)), "no number Shape(1)"),
        (|k| _ = k.buffer("x", Access::Read, 0), "no parameter supplies `x`"),
        (|k| _ = k.index(Index::GlobalId, 1), "no dimension 1"),
        (|k| _ = k.item(), "may not stand in a kernel"),
        (|k| k.when(k.eq(k.index(Index::LocalId, 0), 0), || k.barrier()), "varying control flow"),
    ];
    for (write, reason) in mistakes {
        let k = KernelBuilder::new("k", 1);
        write(&k);
        assert_refused(k.finish(), reason);
    }
    assert_refused(KernelBuilder::new("k", 4).finish(), "not 4");
}

#[test]
fn a_kernels_statements_read_back_and_stand_in_no_other_program() {
    let b = Builder::new("plain");
    b.emit(Stmt::Accumulate(b.buffer("out", Access::Write, 0), 1, 2u32.into()));
    b.emit(Stmt::Barrier);
    let program = b.finish();
    assert_eq!(program.to_string().parse::<Program>().as_ref(), Ok(&program));
    assert!(verify(&program).unwrap_err().message.contains("only in a kernel"));
}

#[test]
fn a_malformed_grid_is_refused() {
    assert_refused(Grid::range(&[]), "1, 2 or 3 dimensions");
    assert_refused(Grid::range(&[1; 4]), "1, 2 or 3 dimensions");
    assert_refused(Grid::range(&[4, 0]), "is empty");
    assert_refused(Grid::range(&[1 << 16, 1 << 16]), "more than");
    assert_refused(Grid::nd_range(&[4, 6], &[2, 4]), "[2, 4] does not divide the global size [4, 6]");
    assert_refused(Grid::nd_range(&[4], &[0]), "does not divide");
    assert_refused(Grid::nd_range(&[4, 6], &[2]), "does not have the dimensions");
}

/// Each work item passes its number to the one before it, through local memory.
fn rotation(with_barrier: bool) -> Kernel {
    let k = KernelBuilder::new("rotation", 1);
    let [out, shared] = [("out", DataModel::array(1)), ("shared", LOCAL)]
        .map(|(name, model)| k.data(k.parameter(name, model), Access::Write));
    let own = k.index(Index::LocalId, 0);
    k.store(shared, own, k.convert(own, Type::F64));
    if with_barrier {
        k.barrier();
    }
    k.store(out, own, k.load(shared, Type::F64, k.and(k.add(own, 1), 3)));
    k.finish().unwrap()
}

#[test]
fn a_launch_that_does_not_suit_its_kernel_is_refused() {
    let (kernel, memory, grid) = (rotation(true), Storage::zeroed(32), Grid::nd_range(&[4], &[4]).unwrap());
    let (array, local) = (Argument::Array(&memory, words(4)), Argument::Local(words(4)));
    let scalar = Argument::Scalar(Const::from_bits(Type::I32, 1));
    let matrix = Argument::Array(&memory, ArrayLayout::new(8, &[2, 2]).unwrap());
    for (arguments, reason) in [
        (&[array][..], "takes 2 arguments, not 1"),
        (&[array, local, scalar], "takes 2 arguments, not 3"),
        (&[scalar, local], "`out` must be a 1-D global array, not a scalar of type i32"),
        (&[matrix, local], "not a 2-D global array"),
        (&[array, array], "`shared` must be a 1-D local array"),
        (&[Argument::Array(&memory, words(5)), local], "spans 40 bytes, but its memory has 32"),
    ] {
        assert_refused(simulate(&kernel, &grid, arguments), reason);
    }
    let over = |global: &[usize]| simulate(&kernel, &Grid::range(global).unwrap(), &[array, local]);
    assert_refused(over(&[4]), "local accessor `shared` needs an nd-range");
    assert_refused(over(&[2, 2]), "runs over 1 dimensions");

    let k = KernelBuilder::new("waits", 1);
    k.barrier();
    assert_refused(simulate(&k.finish().unwrap(), &Grid::range(&[4]).unwrap(), &[]), "needs an nd-range");
}

#[test]
fn a_missing_barrier_shows() {
    let run = |with_barrier| {
        let memory = Storage::zeroed(32);
        let arguments = [Argument::Array(&memory, words(4)), Argument::Local(words(4))];
        simulate(&rotation(with_barrier), &Grid::nd_range(&[4], &[4]).unwrap(), &arguments).unwrap();
        memory.to_f64s(Type::F64)
    };
    assert_eq!(run(true), [1.0, 2.0, 3.0, 0.0]);
    assert_ne!(run(false), run(true));
}

#[test]
fn a_barrier_that_some_items_miss_is_an_error() {
    let k = KernelBuilder::new("stray", 1);
    // This is the same throughout a sub-group, so the verifier lets it pass.
    let count = k.compute(Type::I32, Expr::Count(k.eq(k.index(Index::LocalId, 0), 0)));
    k.when(k.ne(count, 0), || k.barrier());
    let outcome = simulate(&k.finish().unwrap(), &Grid::nd_range(&[2], &[2]).unwrap(), &[]);
    assert_refused(outcome, "item 0 waits at a `barrier`, but item 1 has ended");
}
