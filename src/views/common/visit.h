#pragma once

#include <functional>
#include <map>
#include <set>

#include "views/common/view.h"

namespace opscope {

// What one profile has to say to any view.
struct ProfileNote {
  int64_t rank = 0;
  int64_t capture = 0;
  std::vector<Warning> warnings;
  std::vector<std::pair<Facet, std::string>> hints;
  std::vector<Facet> present;  // Of those that are needed.
};

// What the profiles that a view went through had to say.
class Visits {
 public:
  // If no profile has the facet, the report says how to record it.
  void need(Facet facet) { needed_.insert(facet); }
  ProfileNote note_of(const Profile& profile) const;
  void note(const Run& run, const ProfileNote& note);
  void note(const Run& run, const Profile& profile) { note(run, note_of(profile)); }
  void note_failure(const Run& run, Warning warning) { of(run).warnings.push_back(std::move(warning)); }
  std::vector<Warning> warnings() const;

 private:
  struct OfRun {
    const Run* run = nullptr;
    std::vector<Warning> warnings;
    std::set<std::pair<int64_t, int64_t>> seen;
    std::set<Facet> present;
    std::map<Facet, std::string> hints;
  };
  OfRun& of(const Run& run);

  std::set<Facet> needed_;
  std::vector<OfRun> runs_;
};

// "0-3, 7"; or "none".
std::string as_ranges(const std::set<int64_t>& numbers);

// "The profile has no device work. To record it, ...". `hint` may be empty.
std::string missing_facet_message(Facet facet, std::string_view hint);

// "not named, because ...; to name it, ...". Empty where the profile has stacks, or its profiler records none.
std::string stacks_hint(const Profile& profile);

// Calls `work` for each selected profile of `run`, a few at a time, then the function that it returns, in rank order.
// A profile that cannot be read becomes a warning. Throws Error if the selection matches nothing.
void visit_profiles(const Request& request, const Run& run,
                    const std::function<std::function<void()>(const Scope&)>& work);

// Reduces each selected profile to a digest, in parallel, and merges the digests one at a time in rank order. Only a
// few profiles are in memory at once, so a digest must own what it holds.
template <typename MakeDigest, typename Merge>
void reduce_profiles(const Request& request, const Run& run, MakeDigest make_digest, Merge merge) {
  visit_profiles(request, run, [&](const Scope& scope) -> std::function<void()> {
    return [&merge, digest = make_digest(scope)]() mutable { merge(std::move(digest)); };
  });
}

}  // namespace opscope
