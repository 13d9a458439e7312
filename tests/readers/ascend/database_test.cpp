#include "support/database.h"

#include "describe.h"

// All data here is synthetic.

namespace opscope::test {
namespace {

// Thread 1 of process 900 is 3865470566401.
constexpr std::string_view kDeviceSide = R"(
  CREATE TABLE STRING_IDS(id, value);
  INSERT INTO STRING_IDS VALUES (0, 'KERNEL_AICORE'), (1, 'MEMCPY_ASYNC'), (2, 'EVENT_WAIT'), (3, 'MatMul'), (4, 'N/A'),
    (5, '"8,4;4,2"'), (6, 'hcom_allGather__612_0_1'), (7, 'group_name_0'), (8, 'launch'), (9, 'aic_total_time'),
    (10, 'Memcpy'), (11, 'allocate'), (12, 'release'), (268435456, 'aten::mm'), (268435457, 'aclnnMm'),
    (268435458, '8,4;' || char(13, 10) || '4,2'), (268435459, 'float;' || char(13, 10) || 'float'), (536870912, 'PTA');
  CREATE TABLE TASK(startNs, endNs, deviceId, connectionId, globalTaskId, taskType, streamId);
  INSERT INTO TASK VALUES (1100, 1150, 4, 1, 0, 0, 2), (1090, 1095, 4, 1, 1, 0, 2), (1200, 1205, 4, 2, 2, 1, 2),
    (1300, 1900, 4, 3, 3, 2, 2), (1140, 1160, 4, 5, 4, 1, 4), (1500, 1400, 4, 6, 5, 1, 2);
  CREATE TABLE COMPUTE_TASK_INFO(name, globalTaskId, blockNum, taskType, opType, inputShapes);
  INSERT INTO COMPUTE_TASK_INFO VALUES (3, 0, 24, 4, 4, 5);
  CREATE TABLE TASK_PMU_INFO(globalTaskId, name, value); INSERT INTO TASK_PMU_INFO VALUES (0, 9, 45.5);
  CREATE TABLE COMMUNICATION_OP(opName, startNs, endNs, connectionId, groupName, count, dataType);
  INSERT INTO COMMUNICATION_OP VALUES (6, 1130, 1190, 5, 7, 100, 3);
  CREATE TABLE ENUM_HCCL_DATA_TYPE(id, name); INSERT INTO ENUM_HCCL_DATA_TYPE VALUES (3, 'FP16');
  CREATE TABLE ENUM_HCCL_LINK_TYPE(id, name); INSERT INTO ENUM_HCCL_LINK_TYPE VALUES (5, 'HCCS_SW');
  CREATE TABLE COMMUNICATION_TASK_INFO(globalTaskId, taskType, planeId, groupName, srcRank, dstRank, size, linkType);
  INSERT INTO COMMUNICATION_TASK_INFO VALUES (4, 10, 0, 7, 0, 1, 200, 5);
  CREATE TABLE CANN_API(startNs, endNs, type, globalTid, connectionId, name);
  INSERT INTO CANN_API VALUES (1050, 1055, 10000, 3865470566402, 1, 8);
  CREATE TABLE NPU_OP_MEM(operatorName, addr, type, size, timestampNs, totalAllocate, totalReserve, deviceId);
  INSERT INTO NPU_OP_MEM VALUES (3, 64, 11, 512, 1051, 512, 1024, 4), (3, 64, 12, 512, 1054, 0, 1024, 4);
  CREATE TABLE STEP_TIME(id, startNs, endNs); INSERT INTO STEP_TIME VALUES (9, 1000, 2000);
  CREATE TABLE RANK_DEVICE_MAP(rankId, deviceId); INSERT INTO RANK_DEVICE_MAP VALUES (2, 4);
  CREATE TABLE META_DATA(name, value);
  INSERT INTO META_DATA VALUES ('parallel_group_info', '{"group_name_0": {"group_name": "tp", "global_ranks": [2, 3]}}');)";

// Times are text, and shapes and types are under each other's heading, as torch_npu has written them.
constexpr std::string_view kFrameworkSide = R"(
  CREATE TABLE PYTORCH_API(startNs, endNs, globalTid, connectionId, name, sequenceNumber, inputDtypes, inputShapes, type);
  INSERT INTO PYTORCH_API VALUES ('1010', '1040', 3865470566401, 1, 268435456, 3, 268435458, 268435459, 50001),
    ('1020', '1030', 3865470566401, 0, 268435457, -1, NULL, NULL, 50001);
  CREATE TABLE CONNECTION_IDS(id, connectionId); INSERT INTO CONNECTION_IDS VALUES (0, 1), (1, 2);
  CREATE TABLE MEMORY_RECORD(component, timestamp, totalAllocated, totalReserved, deviceId);
  INSERT INTO MEMORY_RECORD VALUES (536870912, 1015, 4096, 8192, 4);
  CREATE TABLE OP_MEMORY(name, size, allocationTime, releaseTime, deviceId);
  INSERT INTO OP_MEMORY VALUES (268435456, 64, 1015, NULL, 4), (3, 512, 1051, 1054, 4);)";

std::string database_bytes(std::string_view first, std::string_view second = "") {
  const TempFolder folder;
  TestDatabase(folder.path() + "/a.db").run(first).run(second);
  return read_text(folder.path() + "/a.db");
}

TEST(AscendDatabase, MsprofsHasKernelsCollectivesStepsAndCannsMemory) {
  const std::shared_ptr<const Profile> profile = load_text(database_bytes(kDeviceSide));
  EXPECT_EQ(device_work(*profile),
            "compute MatMul 50 <Node@launch\nmemory MEMCPY_ASYNC 5\ncommunication hcom_allGather__612_0_1 60\n");
  EXPECT_EQ(codes(profile->warnings.all()), "trace.bad_record:1");
  EXPECT_EQ(profile->rank, 2);
  EXPECT_EQ(profile->timeline.steps.at(0).number, 9);
  EXPECT_EQ(metric(*profile, "MatMul", "aicore_time_ns"), 45.5);
  const Details& matmul = profile->timeline.details_of(span_named(*profile, "MatMul"));
  EXPECT_EQ(profile->strings[matmul.input_shapes], "[[8,4],[4,2]]");
  EXPECT_EQ(matmul.kernel.uses_tensor_cores, true);
  EXPECT_EQ(collectives(*profile), "allgather 5862276093215481612 [2, 3] #0 400B wait -\n");
  EXPECT_EQ(transfers(*profile), "step 9 allgather HCCS 0>1 ranks 2>3 200B 20\n");
  ASSERT_EQ(profile->memory.at(0).allocations.size(), 1);
  EXPECT_EQ(profile->memory.at(0).allocations[0].freed_at, 1054);
  EXPECT_EQ(profile->memory.at(0).levels.size(), 2);
}

TEST(AscendDatabase, TheFrameworksAddsOperatorsAndWinsOverText) {
  const TempFolder folder;
  const std::string bytes = database_bytes(kDeviceSide, kFrameworkSide);
  const std::string output = "w_ascend_ms/ASCEND_PROFILER_OUTPUT/";
  folder.write(output + "kernel_details.csv", "Name,Accelerator Core,Start Time(us),Duration(us)\nAdd,AI_CORE,1,2\n");
  folder.write(output + "ascend_mindspore_profiler_2.db", bytes);
  const std::shared_ptr<const Profile> profile = load_path(folder.path());
  EXPECT_EQ(profile->framework, "MindSpore");
  // The connection of aten::mm leads to its backward, and only happens to be the copy's too.
  EXPECT_EQ(device_work(*profile),
            "compute MatMul 50 <aclnnMm\nmemory MEMCPY_ASYNC 5\ncommunication hcom_allGather__612_0_1 60\n");
  const Details& product = profile->timeline.details_of(span_named(*profile, "aten::mm"));
  EXPECT_EQ(profile->strings[product.input_shapes], "[[8,4],[4,2]]");
  EXPECT_EQ(profile->strings[product.input_types], "float,float");
  ASSERT_EQ(profile->memory.size(), 2);
  EXPECT_EQ(profile->memory[0].allocations.at(0).allocated_by, span_named(*profile, "aten::mm"));
  EXPECT_EQ(profile->memory[1].allocations.at(0).bytes, 512);

  folder.write(output + "ascend_mindspore_profiler_2.db", bytes.substr(0, 5000));
  EXPECT_EQ(device_work(*load_path(folder.path())), "compute Add 2000\n");
  EXPECT_EQ(codes(load_path(folder.path())->warnings.all()), "run.unreadable_file:1");
}

TEST(AscendDatabase, LooseDatabasesAreARankEach) {
  const TempFolder folder;
  const std::string bytes = database_bytes(kDeviceSide);
  for (const char* name :
       {"ascend_pytorch_profiler_0.db", "ascend_pytorch_profiler_1.db", "msmonitor_9_20250101000000_7.db"}) {
    folder.write(name, bytes);
  }
  EXPECT_EQ(cells(run_json({"summary", folder.path()}), "overview", {"rank", "compute_ns"}), "0,50\n1,50\n7,50\n");
}

TEST(AscendDatabase, TheAnalysisAloneGivesStepsLinksAndPackets) {
  const std::shared_ptr<const Profile> profile = load_text(database_bytes(R"(
    CREATE TABLE StepTraceTime(step, computing, communication_not_overlapped, communication, free);
    INSERT INTO StepTraceTime VALUES ('3', 10.5, 2, 4, 1);
    CREATE TABLE CommAnalyzerTime(hccl_op_name, group_name, start_timestamp, elapse_time, wait_time, step);
    INSERT INTO CommAnalyzerTime VALUES ('hcom_receive__586_1_1', '17522688603477080586', 100.5, 0.004, 0.001, 'step3');
    CREATE TABLE CommAnalyzerBandwidth(hccl_op_name, group_name, step, transport_type, transit_size, transit_time, package_size, count);
    INSERT INTO CommAnalyzerBandwidth SELECT hccl_op_name, group_name, step, column1, 5, 0.002, column2, column3
      FROM CommAnalyzerTime, (VALUES ('HCCS', 1, 1), ('HCCS', 2, 2), ('SDMA', 0, 0));)"));
  EXPECT_EQ(collectives(*profile),
            "recv 17522688603477080586  #1 -B wait 1000 HCCS:5000000/2000(1x1000000)(2x2000000)\n");
  EXPECT_EQ(profile->timeline.steps.at(0).window.length(), 13500);
  EXPECT_TRUE(profile->lacks_kernels);
}

}  // namespace
}  // namespace opscope::test
