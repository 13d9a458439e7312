#include "mpi_team.h"

#include "base/error.h"

#include <mpi.h>

#include <numeric>
#include <utility>

#include "base/error.h"

namespace opscope {
namespace {

// The first byte of what a process gives to an exchange.
constexpr char kPresent = 'p', kLeft = 'l';

}  // namespace

MpiTeam::MpiTeam() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &index_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

MpiTeam::~MpiTeam() { MPI_Finalize(); }

std::vector<std::string> MpiTeam::gather_all(const std::string& given) const {
  const auto length = static_cast<int>(given.size());
  std::vector<int> lengths(size_), starts(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
  const int64_t total = std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
  if (total > INT32_MAX)
    return {kLeft + std::string("the lists of files exceed 2 GiB; start one process for each host")};
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string bytes(total, '\0');
  MPI_Allgatherv(given.data(), length, MPI_CHAR, bytes.data(), lengths.data(), starts.data(), MPI_CHAR, MPI_COMM_WORLD);
  std::vector<std::string> parts(size_);
  for (int process = 0; process < size_; ++process) parts[process] = bytes.substr(starts[process], lengths[process]);
  return parts;
}

std::vector<std::string> MpiTeam::exchange(const std::string& given) {
  std::vector<std::string> parts = gather_all(kPresent + given);
  for (std::string& part : parts) {
    has_parted_ = part.front() == kLeft;
    part.erase(0, 1);
    if (has_parted_) throw Error("another process failed: " + part);
  }
  return parts;
}

void MpiTeam::hand_in(const std::vector<std::string>& parcels) {
  const std::vector<std::string> counts = exchange(std::to_string(index_ == 0 ? 0 : parcels.size()));
  has_parted_ = true;
  if (index_ > 0) {
    for (const std::string& parcel : parcels)
      MPI_Send(parcel.data(), static_cast<int>(parcel.size()), MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    throw HandedIn();
  }
  for (const std::string& count : counts) unfetched_.push_back(std::stoll(count));
}

std::string MpiTeam::fetch(size_t process) {
  MPI_Status status;
  int length = 0;
  MPI_Probe(static_cast<int>(process), 0, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_CHAR, &length);
  std::string parcel(length, '\0');
  MPI_Recv(parcel.data(), length, MPI_CHAR, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  --unfetched_[process];
  return parcel;
}

void MpiTeam::leave(const std::string& failure) {
  if (!std::exchange(has_parted_, true)) gather_all(kLeft + failure);
  for (size_t process = 0; process < unfetched_.size(); ++process) {
    while (unfetched_[process] > 0) fetch(process);
  }
}

}  // namespace opscope
