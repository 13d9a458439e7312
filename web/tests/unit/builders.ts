export const column = (name, unit, label = name) => ({
  name,
  unit,
  label,
  additive: false,
  detail: false,
  span_name: false,
  stretch: false,
  timeline_step: false,
  sentence: false,
  during_call: false,
});
