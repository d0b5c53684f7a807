//! Marks its own requests, and records a collection in the standard `gc` domain.

use telltale::{scope, values, Address, Mismatch, Stack, Symbol, Type};

telltale::instant!(fn alloc = "vm.alloc"(address: Address, size: u32, share: f32, roots: &[u64]));
telltale::counter!(fn depth = "vm.depth"(frames: i16, deep: bool));
telltale::untimed!(fn called = "vm.called"(from: Stack));
telltale::span!(fn request = "vm.request"(id: u64, path: &str, user: &str));

fn collect(before: u64, after: u64) -> Option<()> {
    let cause = Symbol::new("allocation");
    scope!(Type::standard("gc.pause")?.span(values![0, cause, false]));
    let mut collection = Type::standard("gc.collection")?.span(values![cause, -1, before, 0, 0]);
    collection.begin().set(3, after);
    let heap = Type::standard("gc.heap")?;
    assert_eq!(heap.emit(&values![Symbol::default(), after, before, 0]), Ok(()));
    if heap.enabled() {
        assert_eq!(heap.emit(&values!["too few"]), Err(Mismatch));
    }
    Some(())
}

fn main() {
    Address(0x1000).label(Symbol::new("first object"));
    for id in 0..1000 {
        let path = format!("/item/{id}");
        request(id, &path, "guest").run(|| alloc(Address(0x1000 + 16 * id), 16, 0.5, &[id, 7]));
    }
    depth(-3, true);
    called(Stack::capture());
    collect(16_000, 4_000).expect("the recorder has the standard domains");
}
