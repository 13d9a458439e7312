#include "compat/msprof_analyze/chinese_advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "compat/msprof_analyze/chinese_phrases.h"
#include "render/terminal.h"

namespace opscope {
namespace {

struct ChineseRule {
  std::string_view rule;
  std::string_view category;
  std::string_view problem;
  std::string_view remedy;
};

constexpr auto kChineseRules = std::to_array<ChineseRule>({
    {"input.slow-loader", "数据加载", "数据加载耗时过长，设备在等待输入",
     "增加 num_workers，开启 pin_memory 和预取，并把数据放在本地磁盘"},
    {"host.garbage-collection", "GC分析", "Python 垃圾回收使任务下发停顿",
     "初始化后调用 gc.freeze() 和 gc.disable()，在迭代之间让所有卡同时手动回收"},
    {"host.recompilation", "算子下发", "运行期间仍在编译代码或算子", "固定输入 shape，或关闭在线编译并使用预编译算子"},
    {"host.sync-batch-norm", "SyncBatchNorm", "SyncBatchNorm 调用频繁，每次都需要卡间通信",
     "单卡 batch 足够大时改用普通 BatchNorm"},
    {"memory.allocator-calls", "内存算子", "向驱动申请和释放内存耗时较长",
     "不要在迭代中清空缓存，并检查内存分配器的配置"},
    {"profiler.overhead", "采集开销", "性能采集本身明显拖慢了迭代", "关闭调用栈等采集项后重新采集"},
    {"profiler.lost-records", "数据丢失", "部分已下发任务没有设备侧记录", "减少采集的迭代数后重新采集"},
    {"host.slow-code", "Host侧耗时", "设备在等待 Host 侧代码执行", "加速这段代码，或把它移出训练主线程"},
    {"host.unexplained-pause", "疑似GC分析", "Host 侧出现原因不明的停顿",
     "排查垃圾回收、I/O 和 CPU 争用，并开启调用栈重新采集"},
    {"host.blocking-call", "阻塞调用", "Host 阻塞在拷贝或其他运行时调用中", "改用异步调用，或把它移出迭代"},
    {"host.start-up", "启动开销", "加载、编译或调优使设备空闲", "预热之后再采集"},
    {"host.python-code", "Python代码", "Python 代码本身耗时较长", "用张量运算代替循环，或编译这段代码"},
    {"host.small-operators", "小算子", "大量小算子的调度开销较大", "合并这些算子，或按批处理"},
    {"step.stall", "迭代卡顿", "有一个迭代远慢于其他迭代", "查看该迭代中多出的工作，例如保存权重或评估"},
    {"step.side-work", "额外工作", "迭代中有训练之外的工作", "降低其频率，或改为异步执行"},
    {"optimizer.not-fused", "优化器", "优化器逐个更新参数", "改用融合优化器"},
    {"device.idle", "整网耗时分析", "设备空闲时间占比较高", "用 opscope idle 查看空闲原因，先处理占比最大的一项"},
    {"device.low-frequency", "AIcore频率", "AI Core 运行频率低于额定值", "检查散热、供电和功耗限制"},
    {"host.launch-bound", "下发瓶颈", "Host 下发速度跟不上设备执行", "增大 batch，融合算子，或使用图模式"},
    {"host.blocking-launch", "同步流", "每次下发都在等待设备完成", "取消 ASCEND_LAUNCH_BLOCKING 等同步下发设置"},
    {"host.synchronization", "同步等待", "Host 与设备同步导致设备空闲", "减少 item()、打印等读回操作"},
    {"host.fused-api", "亲和API接口", "部分算子可以替换为 torch_npu 的融合接口", "改用下列亲和 API"},
    {"copy.pageable", "内存拷贝", "拷贝使用了非锁页内存", "使用 pin_memory 和 non_blocking=True"},
    {"copy.repeated", "重复拷贝", "相同大小的数据在 Host 与设备之间反复拷贝", "把数据留在设备上，或合并拷贝"},
    {"graph.fusion-pass", "融合问题", "编译后的图中仍有可融合的子图",
     "检查对应的融合规则是否被关闭，或不支持当前的 shape 和数据类型"},
    {"kernel.tiny", "微小算子", "大量算子的执行时间极短", "融合这些算子，或使用图模式"},
    {"kernel.fusible-sequence", "可融合算子分析", "有重复出现的算子序列适合融合", "把该序列融合为一个算子"},
    {"kernel.unfused-chain", "未融合的算子链", "逐元素算子依次读写内存", "编译或融合这些算子"},
    {"kernel.unfused-attention", "未融合的注意力", "注意力由多个独立算子计算", "改用融合的注意力算子"},
    {"kernel.wide-type", "数据类型", "矩阵运算使用了较宽的数据类型", "在精度允许时使用混合精度"},
    {"kernel.off-tensor-cores", "矩阵单元", "矩阵乘法没有使用矩阵计算单元", "改用该单元支持的数据类型和 shape"},
    {"kernel.misaligned-matmul", "矩阵对齐", "矩阵的维度没有对齐", "把这些维度填充到对齐的大小"},
    {"kernel.below-roofline", "算子效率", "算子远未达到硬件上限", "检查其 shape、数据排布和数据类型"},
    {"kernel.dynamic-shape", "动态shape算子", "算子都按动态 shape 执行", "关闭在线编译，或固定输入 shape"},
    {"kernel.ai-cpu", "AICPU算子", "有耗时较长的算子运行在 AI CPU 上", "改用 AI Core 支持的数据类型或等价算子"},
    {"kernel.no-bound", "算子瓶颈", "算子没有用满任何一条流水线", "调整其 shape 或切分方式"},
    {"kernel.block-count", "AICore核数", "算子的分块数不是核数的整数倍", "调整 shape 或切分方式，使各核负载均衡"},
    {"kernel.cube", "Cube算子性能分析", "部分矩阵算子的 shape 不亲和、已达瓶颈或仍有优化空间",
     "按明细调整其 shape 和数据格式"},
    {"kernel.attention", "FA算子性能分析", "部分注意力算子的 shape 不亲和、已达瓶颈或仍有优化空间",
     "按明细调整序列长度和 head 维度"},
    {"kernel.vector", "Vector算子性能分析", "部分向量算子已达瓶颈或仍有优化空间", "按明细融合算子，或减少数据搬运"},
    {"comm.exposed", "未掩盖的通信", "有较多通信没有被计算掩盖", "让通信与计算重叠，或减少通信量"},
    {"comm.small-collectives", "小通信算子", "数据量很小的集合通信过多", "把它们合并后再通信"},
    {"comm.small-packets", "包分析", "小包通信的占比较高", "增大 batch 或梯度分桶，合并小包"},
    {"comm.contention", "带宽分析", "通信与矩阵运算争用内存带宽", "比较开启和关闭通信重叠时的迭代耗时"},
    {"comm.unaligned-copies", "字节对齐分析", "通信数据的大小没有按 512 字节对齐", "把通信数据填充到 512 字节的整数倍"},
    {"comm.retransmission", "通信重传分析", "RDMA 传输耗时异常，可能发生了重传", "检查交换机和网卡的配置及链路状态"},
    {"cluster.straggler", "慢卡", "有一张卡总是最后到达，其他卡都在等待", "对比这张卡与其他卡的计算和下发耗时"},
    {"cluster.late-rank", "迟到的卡", "有卡偶尔明显晚于其他卡", "查看它在这些迭代中多做了什么"},
    {"cluster.imbalance", "慢卡分析", "各卡的计算或空闲时间不均衡", "均衡各卡的数据量，并检查最慢的卡"},
    {"cluster.stage-imbalance", "流水线不均衡", "流水线各阶段的负载不均衡", "重新划分各阶段的层数"},
    {"cluster.slow-link", "慢链路分析", "有链路的带宽明显低于同类链路", "检查该链路的线缆、网卡和交换机"},
    {"cluster.stalled-collective", "通信卡顿", "有一次通信远慢于同类通信", "检查当时的网络拥塞和重传"},
    {"cluster.expert-imbalance", "专家负载不均衡", "各卡的专家收到的 token 数不均衡",
     "加强负载均衡损失，或重新放置专家"},
    {"serving.eager-steps", "推理图模式", "推理迭代未使用图模式", "让引擎捕获图"},
    {"serving.host-gaps", "推理调度", "设备在迭代之间等待 Host", "开启异步调度"},
    {"serving.unfused-norms", "未融合的归一化", "归一化前后有未融合的小算子", "使用引擎的融合算子"},
    {"serving.padding", "图填充", "图重放中的填充较多", "捕获更多大小的图"},
    {"cluster.slow-group", "慢通信域", "有通信域的传输明显偏慢", "在其主机之间做带宽测试"},
    {"baseline.slower-part", "基准对比", "迭代中有些部分比基准更慢", "用 opscope compare 查看差异"},
    {"baseline.slower-operators", "算子基准对比", "有些算子比基准更慢", "用 opscope compare 查看差异"},
    {"memory.out-of-memory", "内存不足", "有内存申请失败", "减少峰值时占用的内存"},
    {"memory.growth", "内存增长", "内存在每个迭代都在增长", "查找跨迭代保留的张量"},
    {"memory.unused_reserve", "内存碎片", "大量预留内存在峰值时也未被使用", "检查内存分配器的配置，减少碎片"},
    {"config.environment", "环境变量分析", "部分环境变量的设置会影响性能", "按下列建议修改"},
});

const ChineseRule* chinese_rule(std::string_view rule) {
  const auto* found = std::ranges::find(kChineseRules, rule, &ChineseRule::rule);
  return found == kChineseRules.end() ? nullptr : found;
}

void translate_in_place(std::string& text) { text = translated(text, chinese_phrases()).value_or(text); }

// Wording that the phrases lack stays English, after what the rule means in general.
std::string in_chinese_or_after(std::string_view lead, const std::string& text) {
  return translated(text, chinese_phrases()).value_or(lead.empty() ? text : fmt::format("{}。{}", lead, text));
}

void translate_finding(std::string_view rule, std::string& title, std::string& remedy) {
  const ChineseRule words = chinese_rule(rule) == nullptr ? ChineseRule() : *chinese_rule(rule);
  title = in_chinese_or_after(words.problem, title);
  remedy = in_chinese_or_after(words.remedy, remedy);
}

// Cells that hold names from the profile are left alone.
void translate_table(Table& table) {
  constexpr std::array<std::string_view, 5> kOfOwnWords = {"remark", "advice", "bound", "state", "reason"};
  translate_in_place(table.title);
  for (size_t index = 0; index < table.columns.size(); ++index) {
    translate_in_place(table.columns[index].label);
    if (table.name != "step_parts" && std::ranges::count(kOfOwnWords, table.columns[index].name) == 0) continue;
    for (Row& row : table.rows) {
      if (!row[index].text()) continue;
      if (std::optional<std::string> words = translated(*row[index].text(), chinese_phrases())) row[index] = *words;
    }
  }
}

// Renderers add a finding's rank and saving to its title in English, so here they become part of the title.
Report with_chinese_headlines(Report advice) {
  for (Finding& one : advice.findings) {
    std::vector<std::string> details;
    if (one.rank && !contains(one.title, "号卡")) details.push_back(fmt::format("{} 号卡", *one.rank));
    if (const std::optional<Nanos> saving = one.saving ? one.saving : one.at_most) {
      details.push_back(fmt::format("{}{}可节省 {}", one.saving_is_total ? "总共" : "每个迭代",
                                    one.saving_is_bound ? "最多" : "", human_duration(*saving)));
    }
    if (!details.empty()) one.title += fmt::format("（{}）", join(details, "；"));
    one.rank = one.saving = one.at_most = std::nullopt;
  }
  return advice;
}

// The few words that renderers add of their own.
std::string with_chinese_frame(std::string page, std::initializer_list<Phrase> words) {
  for (const Phrase& one : words) {
    if (const size_t at = page.find(one.english); at != page.npos)
      page.replace(at, one.english.size(), one.translation);
  }
  return page;
}

constexpr Phrase kOneFolded{" minor finding folded away: ", " 个次要问题已折叠："},
    kSeveralFolded{" minor findings folded away: ", kOneFolded.translation};

}  // namespace

void put_into_chinese(Report& advice) {
  translate_in_place(advice.title);
  for (Fact& fact : advice.facts) {
    translate_in_place(fact.label);
    translate_in_place(fact.text);
  }
  for (Warning& warning : advice.warnings) translate_in_place(warning.message);
  for (Finding& finding : advice.findings) translate_finding(finding.rule, finding.title, finding.advice);
  Table& ranked = advice.tables.front();
  const size_t title_column = ranked.column_index("title"), remedy_column = ranked.column_index("advice");
  for (Row& row : ranked.rows) {
    std::string title = exact_text(row[title_column]), remedy = exact_text(row[remedy_column]);
    translate_finding(exact_text(row.front()), title, remedy);
    row[title_column] = std::move(title);
    row[remedy_column] = std::move(remedy);
  }
  for (Table& table : advice.tables) translate_table(table);
}

std::string chinese_text(const Report& advice, const RenderOptions& options) {
  const Paint paint{options.colour};
  const auto heading = [&](std::string_view title) { return '\n' + paint.bold(title) + '\n'; };
  return with_chinese_frame(
      render_text(with_chinese_headlines(advice), options),
      {{heading("Findings"), heading("问题")}, {heading("Warnings"), heading("警告")}, kOneFolded, kSeveralFolded});
}

std::string chinese_html(const Report& advice) {
  return with_chinese_frame(render_html(with_chinese_headlines(advice), {}),
                            {{R"(<html lang="en">)", R"(<html lang="zh-CN">)"},
                             {"<h3>Findings</h3>", "<h3>问题</h3>"},
                             {" warning about the input</summary>", " 条关于输入的警告</summary>"},
                             {" warnings about the input</summary>", " 条关于输入的警告</summary>"},
                             kOneFolded,
                             kSeveralFolded});
}

std::string_view chinese_category(std::string_view rule) {
  const ChineseRule* words = chinese_rule(rule);
  return words == nullptr ? rule : words->category;
}

}  // namespace opscope
