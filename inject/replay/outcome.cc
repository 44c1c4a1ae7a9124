#include "inject/replay/outcome.h"

namespace fpprobe::inject {
namespace {

static_assert(static_cast<int>(KindOfEdit::kCarveout) ==
              static_cast<int>(field::EditKind::EDIT_KIND_CARVEOUT));

Message<field::Edit> Encode(const ptx::Edit& edit) {
  using F = field::Edit;
  Message<F> message;
  message.Number(F::kind, edit.kind).Number(F::amount, edit.amount);
  if (edit.line) message.Text(F::file, edit.line->file).Number(F::line, edit.line->line);
  return message;
}

Message<field::OutputChange> Encode(const OutputChange& change) {
  using F = field::OutputChange;
  return Message<F>()
      .Number(F::values, change.values)
      .Number(F::changed, change.changed)
      .Number(F::changed_integers, change.changed_integers)
      .Number(F::new_nonfinite, change.new_nonfinite)
      .Number(F::new_zeros, change.new_zeros)
      .Double(F::max_relative_error, change.max_relative_error)
      .Double(F::max_absolute_error, change.max_absolute_error)
      .Double(F::max_magnitude, change.max_magnitude);
}

Message<field::Variant> Encode(const VariantOutcome& variant) {
  using F = field::Variant;
  Message<F> message;
  for (const ptx::Edit& edit : variant.edits) message.Nested(F::edit, Encode(edit));
  message.Number(F::registers, variant.registers).Number(F::local_bytes, variant.local_bytes);
  if (variant.failure) {
    message.Number(F::failure, variant.failure).Text(F::failure_detail, variant.failure_detail);
    return variant.fatal ? message.Number(F::fatal, true) : message;
  }
  if (variant.outputs) message.Nested(F::outputs, Encode(*variant.outputs));
  return message.Packed(F::duration_ns, variant.durations_ns);
}

}  // namespace

Message<field::Replay> EncodeReplay(const ReplayOutcome& outcome) {
  using F = field::Replay;
  Message<F> message;
  message.Number(F::function_id, outcome.function_id)
      .Number(F::launch_number, outcome.launch_number)
      .Packed(F::grid, outcome.shape.grid)
      .Packed(F::block, outcome.shape.block)
      .Nested(F::original, Encode(outcome.original))
      .Nested(F::control, Encode(outcome.control))
      .Number(F::untried_variants, outcome.untried_variants)
      .Number(F::held_ns, outcome.held_ns)
      .Number(F::replaying_ns, outcome.replaying_ns);
  for (const VariantOutcome& variant : outcome.variants)
    message.Nested(F::variant, Encode(variant));
  return message;
}

}  // namespace fpprobe::inject
