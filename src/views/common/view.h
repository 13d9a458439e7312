#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/scope/scope.h"
#include "base/units.h"
#include "model/run.h"
#include "report/report.h"
#include "views/common/user_settings.h"

namespace opscope {

enum class OptionType : uint8_t { kFlag, kInteger, kNumber, kText, kChoice };

struct Option {
  std::string_view name;  // Without the dashes.
  OptionType type = OptionType::kText;
  std::string_view help;
  std::vector<std::string_view> choices;  // For text, the values that pages offer.
  std::string_view fallback;              // The value when it is not given; empty for none.
  bool repeats = false;                   // It may be given several times; its value then has a line for each.
};

class Visits;

// A question put to a view. Options are as the user typed them; run_view() checks them and adds their fallbacks.
struct Request {
  std::vector<const Run*> runs;
  Selection selection;
  std::map<std::string, std::string, std::less<>> options;
  UserSettings settings;
  std::shared_ptr<SharedResults> shared;  // Where the same request is put to many views.
  Visits* visits = nullptr;               // Set by run_view().
  bool reads_whole_run = false;           // Likewise; see View.
  TimeText time_text;                     // Likewise.
  bool is_for_text = false;               // Tables that text output leaves out may then stay empty.

  const Run& run() const { return *runs.front(); }
  std::string_view text(std::string_view option) const;  // Empty when absent.
  bool flag(std::string_view option) const;
  std::optional<int64_t> integer(std::string_view option) const;
  std::optional<double> number(std::string_view option) const;
};

// How closely a view follows the selected steps and range. Every view obeys the ranks.
enum class Selects : uint8_t {
  kExactly,
  kWholeSteps,  // A range selects the steps that it touches.
  kRanksOnly,   // What it shows is not on the timeline.
};

// One entry of the list of views yields a subcommand, its help, a route, SQL tables, sheets and a page.
struct View {
  std::string_view name;
  std::string_view title;
  std::string_view description;  // One line.
  std::vector<std::string_view> inputs = {"PATH"};
  size_t required_inputs = 1;
  bool repeats_last_input = false;  // Any number of runs may follow.
  std::vector<Option> options;
  std::vector<Facet> needs;
  Report (*analyse)(const Request&) = nullptr;
  // It reads the run in one call of reduce_shared() and in no other way, so several processes can share the work.
  bool is_shareable = false;
  Selects selects = Selects::kExactly;
  // Its conclusions rest on all ranks and steps, so it is given every profile, and itself leaves out what is not shown.
  bool reads_whole_run = false;
  std::string_view question;  // Help and the workbench group the views by it. The list of views sets it.
};

// "ranks 0-3, step 16, from 1.00 ms to 5.00 ms". Empty where everything is selected.
std::string selection_text(const Selection& selection, TimeText time_text = {});

// Throws Error unless `value` suits the option.
void check_option(const Option& option, std::string_view value);

// Checks the options, analyses, and adds the inputs' warnings and how to record whatever the view missed.
Report run_view(const View& view, Request request);

}  // namespace opscope
