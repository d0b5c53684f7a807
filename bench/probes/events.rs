//! Prints what an event with three fields costs, in floors: a counter read and the same stores.

use std::time::Instant;

use telltale::Address;

telltale::instant!(fn alloc = "vm.alloc"(address: Address, size: u32, class: u32));

fn read_counter() -> u64 {
    let ticks: u64;
    // SAFETY: both instructions only read the counter.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        ticks = std::arch::x86_64::_rdtsc();
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks);
    }
    ticks
}

fn seconds_in(mut emit: impl FnMut(usize, u64, u32, u32)) -> f64 {
    let start = Instant::now();
    let (mut random, mut address) = (42_u64, 0x7f3a_0000_0000);
    for index in 0..20_000_000 {
        random = random
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        let size = 16 + 8 * (random >> 61) as u32;
        emit(index, address, size, (random >> 32) as u32 % 200);
        address += u64::from(size);
    }
    start.elapsed().as_secs_f64()
}

fn main() {
    let mut rows = vec![(0, 0, 0, 0); 2048];
    let floor = seconds_in(|index, address, size, class| {
        // SAFETY: the place comes from a reference.
        unsafe {
            std::ptr::write_volatile(
                &mut rows[index % 2048],
                (read_counter(), address, size, class),
            )
        }
    });
    println!(
        "{}",
        seconds_in(|_, address, size, class| alloc(Address(address), size, class)) / floor
    );
}
