#include "inject/replay/own_kernels.h"

#include <cstddef>

#include "inject/replay/outcome.h"
#include "ptx/fence.h"

namespace fpprobe::inject {

// The text below has these numbers.
static_assert(static_cast<int>(ptx::StoredType::kInteger8) == 1 &&
              static_cast<int>(ptx::StoredType::kHalf) == 5 &&
              static_cast<int>(ptx::StoredType::kDouble) == 8);
static_assert(offsetof(OutputChange, max_relative_error) == 40 && sizeof(OutputChange) == 64);

std::string OwnKernels() {
  return R"(
.version 7.0
.target sm_70
.address_size 64

.visible .entry Pause(.param .u64 cycles) {
  .reg .u64 end, time;
  .reg .pred early;
  ld.param.u64 end, [cycles];
  mov.u64 time, %clock64;
  add.u64 end, end, time;
Again:
  mov.u64 time, %clock64;
  setp.lt.u64 early, time, end;
  @early bra Again;
  ret;
}

.visible .entry Deadline(.param .u64 p_deadline, .param .u64 p_ns) {
  .reg .u64 deadline, ns, time;
  ld.param.u64 deadline, [p_deadline];
  ld.param.u64 ns, [p_ns];
  mov.u64 time, %globaltimer;
  add.u64 time, time, ns;
  st.global.u64 [deadline], time;
  ret;
}

.func (.reg .u64 bits) Read(.reg .u64 place, .reg .u32 kind) {
  .reg .u32 size;
  .reg .pred is;
  // A nibble for each StoredType, from kInteger8 on.
  mad.lo.u32 size, kind, 4, -4;
  bfe.u32 size, 0x84228421, size, 4;
  mov.u64 bits, 0;
  setp.eq.u32 is, size, 1;
  @is ld.global.u8 bits, [place];
  setp.eq.u32 is, size, 2;
  @is ld.global.u16 bits, [place];
  setp.eq.u32 is, size, 4;
  @is ld.global.u32 bits, [place];
  setp.eq.u32 is, size, 8;
  @is ld.global.u64 bits, [place];
  ret;
}

.func (.reg .f64 value) Widen(.reg .u64 bits, .reg .u32 kind) {
  .reg .u32 word;
  .reg .b16 half;
  .reg .f32 single;
  .reg .pred is;
  cvt.u32.u64 word, bits;
  setp.eq.u32 is, kind, 6;
  @is shl.b32 word, word, 16;
  mov.b32 single, word;
  cvt.u16.u32 half, word;
  setp.eq.u32 is, kind, 5;
  @is cvt.f32.f16 single, half;
  cvt.f64.f32 value, single;
  setp.eq.u32 is, kind, 8;
  @is mov.b64 value, bits;
  ret;
}

.visible .entry Compare(.param .u64 p_now, .param .u64 p_before, .param .u64 p_types,
                        .param .u64 p_bytes, .param .u64 p_change) {
  .reg .u64 now, before, types, bytes, change, index, stride, place, new_bits, old_bits, largest;
  .reg .u64 values, changed, integers, nonfinite, zeros;
  .reg .f64 new, old, size, error, relative, absolute, magnitude;
  .reg .u32 kind, a, b, c;
  .reg .pred is, also, differs, new_finite, old_finite;
  ld.param.u64 now, [p_now];
  ld.param.u64 before, [p_before];
  ld.param.u64 types, [p_types];
  ld.param.u64 bytes, [p_bytes];
  ld.param.u64 change, [p_change];
  mov.u32 a, %ctaid.x;
  mov.u32 b, %ntid.x;
  mov.u32 c, %tid.x;
  mad.lo.u32 c, a, b, c;
  cvt.u64.u32 index, c;
  mov.u32 a, %nctaid.x;
  mul.wide.u32 stride, a, b;
  sub.u64 index, index, stride;
  mov.u64 values, 0;
  mov.u64 changed, 0;
  mov.u64 integers, 0;
  mov.u64 nonfinite, 0;
  mov.u64 zeros, 0;
  mov.f64 relative, 0.0;
  mov.f64 absolute, 0.0;
  mov.f64 magnitude, 0.0;
Next:
  add.u64 index, index, stride;
  setp.ge.u64 is, index, bytes;
  @is bra Done;
  add.u64 place, types, index;
  ld.global.u8 kind, [place];
  setp.eq.u32 is, kind, 0;
  @is bra Next;
  add.u64 values, values, 1;
  add.u64 place, now, index;
  call (new_bits), Read, (place, kind);
  add.u64 place, before, index;
  call (old_bits), Read, (place, kind);
  setp.ne.u64 differs, new_bits, old_bits;
  setp.ge.u32 is, kind, 5;
  @is bra Floating;
  @differs add.u64 changed, changed, 1;
  @differs add.u64 integers, integers, 1;
  bra Next;
Floating:
  call (new), Widen, (new_bits, kind);
  call (old), Widen, (old_bits, kind);
  testp.finite.f64 new_finite, new;
  testp.finite.f64 old_finite, old;
  abs.f64 size, old;
  @old_finite max.f64 magnitude, magnitude, size;
  @!differs bra Next;
  testp.notanumber.f64 is, new;
  testp.notanumber.f64 also, old;
  and.pred is, is, also;
  @is bra Next;
  add.u64 changed, changed, 1;
  setp.eq.f64 is, new, 0.0;
  setp.ne.and.f64 is, old, 0.0, is;
  @is add.u64 zeros, zeros, 1;
  @!old_finite bra Next;
  @!new_finite add.u64 nonfinite, nonfinite, 1;
  @!new_finite bra Next;
  sub.rn.f64 error, new, old;
  abs.f64 error, error;
  max.f64 absolute, absolute, error;
  setp.eq.f64 is, old, 0.0;
  @is bra Next;
  div.rn.f64 error, error, size;
  max.f64 relative, relative, error;
  bra Next;
Done:
  setp.eq.u64 is, values, 0;
  @is ret;
  red.global.add.u64 [change], values;
  // Doubles that are not negative have the order of their bits.
  mov.b64 largest, magnitude;
  red.global.max.u64 [change + 56], largest;
  setp.eq.u64 is, changed, 0;
  @is ret;
  red.global.add.u64 [change + 8], changed;
  red.global.add.u64 [change + 16], integers;
  red.global.add.u64 [change + 24], nonfinite;
  red.global.add.u64 [change + 32], zeros;
  mov.b64 largest, relative;
  red.global.max.u64 [change + 40], largest;
  mov.b64 largest, absolute;
  red.global.max.u64 [change + 48], largest;
  ret;
}
)";
}

}  // namespace fpprobe::inject
