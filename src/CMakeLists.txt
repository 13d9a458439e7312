# The architecture: each folder, and every folder that it includes, directly or not (docs/reference/architecture.md).
opscope_library(base HOT LINKS TBB::tbb PkgConfig::re2 PkgConfig::utf8proc)
set_source_files_properties(base/parallel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # bench/ replaces it.
target_link_libraries(opscope_base PUBLIC Boost::headers FastFloat::fast_float fmt::fmt absl::flat_hash_map absl::flat_hash_set)
opscope_library(io HOT USES base LINKS simdjson::simdjson LibArchive::LibArchive PkgConfig::isal ZLIB::ZLIB PkgConfig::zstd
                PkgConfig::uchardet SQLite::SQLite3)
opscope_library(report USES base)
opscope_library(catalog HOT USES base)
opscope_library(model USES base catalog)
set(MODEL base catalog model)

opscope_library(readers/common HOT USES ${MODEL} io LINKS protozero)
set(READER ${MODEL} io readers/common)
opscope_library(readers/chrome HOT USES ${READER} LINKS simdjson::simdjson)
opscope_library(readers/ascend USES ${READER} readers/chrome readers/pytorch)
opscope_library(readers/dumps USES ${READER})
opscope_library(readers/exported USES ${READER} readers/chrome)
opscope_library(readers/gpu USES ${READER} readers/pytorch)
opscope_library(readers/graph USES ${READER} LINKS flatbuffers protozero)
opscope_library(readers/nsight USES ${READER} readers/gpu readers/pytorch)
opscope_library(readers/edge USES ${READER} readers/chrome readers/graph)
opscope_library(readers/paddle USES ${READER} readers/chrome LINKS protozero)
opscope_library(readers/precision USES ${READER})
opscope_library(readers/pytorch USES ${READER} readers/chrome)
opscope_library(readers/qnn USES ${READER} readers/chrome)
opscope_library(readers/rocprof USES ${READER} readers/gpu readers/pytorch LINKS simdjson::simdjson)
opscope_library(readers/tenstorrent USES ${READER} LINKS simdjson::simdjson yaml-cpp)
opscope_library(readers/xplane USES ${READER} readers/chrome readers/gpu readers/pytorch LINKS protozero)
opscope_library(load USES ${READER}
  readers/ascend
  readers/chrome
  readers/dumps
  readers/edge
  readers/exported
  readers/graph
  readers/nsight
  readers/paddle
  readers/precision
  readers/pytorch
  readers/qnn
  readers/rocprof
  readers/tenstorrent
  readers/xplane
)

opscope_library(analysis/time HOT USES ${MODEL})
opscope_library(analysis/scope USES ${MODEL} analysis/time)
set(SCOPE ${MODEL} analysis/time analysis/scope)
opscope_library(analysis/collectives USES ${SCOPE})
opscope_library(analysis/cost USES ${SCOPE})
opscope_library(analysis/hang USES ${MODEL})
opscope_library(analysis/matching USES ${MODEL})
opscope_library(analysis/structure USES ${SCOPE})
opscope_library(analysis/replay HOT USES ${SCOPE} analysis/collectives)

opscope_library(views/common USES ${SCOPE} report)
set(VIEW ${SCOPE} report views/common)
opscope_library(views/graph USES ${VIEW})
opscope_library(views/hang USES ${VIEW} analysis/hang)
opscope_library(views/memory USES ${VIEW})
opscope_library(views/numerics USES ${VIEW} analysis/matching)
opscope_library(views/tenstorrent USES ${VIEW} analysis/cost)
opscope_library(views/time USES ${VIEW} analysis/collectives analysis/cost analysis/replay views/memory)
opscope_library(views/serving USES ${VIEW} analysis/cost analysis/structure)
opscope_library(views/cluster USES ${VIEW} analysis/collectives views/time)
opscope_library(views/compare USES ${VIEW} analysis/matching views/memory views/serving)
opscope_library(views/advice USES ${VIEW} analysis/collectives analysis/cost analysis/replay analysis/structure
                views/cluster views/graph views/memory views/tenstorrent views/time)
opscope_library(views/summary USES ${VIEW} analysis/collectives analysis/cost analysis/replay analysis/structure
                views/advice views/serving views/time analysis/hang views/hang views/memory)
opscope_library(views/list USES ${VIEW} analysis/cost analysis/structure
  views/advice
  views/cluster
  views/compare
  views/graph
  views/hang
  views/memory
  views/numerics
  views/serving
  views/summary
  views/tenstorrent
  views/time
)

opscope_library(render USES ${MODEL} report LINKS PkgConfig::utf8proc PkgConfig::xlsxwriter)
opscope_library(sql USES ${VIEW} views/list LINKS SQLite::SQLite3)
opscope_library(export USES ${VIEW} io readers/exported render sql views/list LINKS SQLite::SQLite3 PkgConfig::re2)
opscope_library(store USES base io)
opscope_library(remote USES ${MODEL} io load readers/graph store)

opscope_library(server/flame USES ${VIEW})
opscope_library(server/memory USES ${VIEW} views/memory)
opscope_library(server/timeline USES ${SCOPE} report)
set(SERVER ${VIEW} io store server/flame server/timeline)
opscope_library(server USES ${SERVER} analysis/collectives export load readers/common remote render sql views/list
                server/memory views/memory LINKS PkgConfig::httplib)
target_compile_definitions(opscope_server PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")
opscope_embed_web(opscope_server)

opscope_library(cli/common USES ${SERVER} export load readers/common render server views/advice views/graph views/list)
set(SUBCOMMAND ${VIEW} cli/common)

opscope_library(compat/accuracy_compare USES ${SUBCOMMAND} render views/list)
opscope_library(compat/executorch USES ${SUBCOMMAND} render views/graph)
opscope_library(compat/msprof_analyze/recipes USES ${VIEW} analysis/collectives analysis/cost io render sql
                LINKS SQLite::SQLite3)
opscope_library(compat/msprof_analyze USES ${SUBCOMMAND} analysis/collectives analysis/cost analysis/matching
                analysis/replay analysis/structure compat/msprof_analyze/recipes
                export io load readers/common render sql views/advice views/compare)
target_compile_definitions(opscope_compat_msprof_analyze PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")
opscope_library(compat/tt_perf_report USES ${SUBCOMMAND} analysis/cost io readers/common readers/tenstorrent render
                views/tenstorrent)
opscope_library(compat/ttnn_visualizer USES ${SERVER} cli/common server)
opscope_library(compat/visualdl USES ${SERVER} cli/common load render server)
target_compile_definitions(opscope_compat_visualdl PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")

opscope_library(cli USES ${SERVER} analysis/cost analysis/replay analysis/structure cli/common export load
                readers/common readers/graph remote render server sql views/advice views/graph views/list
  compat/accuracy_compare
  compat/executorch
  compat/msprof_analyze
  compat/tt_perf_report
  compat/ttnn_visualizer
  compat/visualdl
  LINKS CLI11::CLI11 yaml-cpp
)
target_compile_definitions(opscope_cli PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")

# The sanitizers bring their own allocator.
if(NOT OPSCOPE_SANITIZE AND NOT OPSCOPE_CHECKER)
  set(ALLOCATOR large_blocks.cpp)
endif()

add_executable(opscope main.cpp ${ALLOCATOR})
target_link_libraries(opscope PRIVATE opscope_base opscope_cli opscope_cli_common)

# Optional, so that the plain program needs no MPI.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(opscope-mpi mpi/main.cpp mpi/mpi_team.cpp ${ALLOCATOR})
  target_link_libraries(opscope-mpi PRIVATE opscope_base opscope_cli opscope_cli_common MPI::MPI_CXX)
endif()

add_executable(opscope-launcher EXCLUDE_FROM_ALL launcher/main.cpp)
target_link_options(opscope-launcher PRIVATE -static)
