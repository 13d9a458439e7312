#include "catalog/frames.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace opscope {
namespace {

// PyTorch cuts the folders of sys.path off a file's name, so only the first name that is left tells an installed
// package from the user's own.
constexpr std::string_view kFrameworkPackages =
    " torch torch_npu torch_xla torch_musa functorch torchgen habana_frameworks intel_extension_for_pytorch triton "
    "paddle jax jaxlib tensorflow mindspore ttnn opscope ";
constexpr std::string_view kStandardLibrary =
    " _collections_abc.py _py_abc.py _strptime.py _threading_local.py _weakrefset.py abc.py argparse.py ast.py asyncio "
    "base64.py bisect.py bz2.py cProfile.py calendar.py codecs.py collections concurrent configparser.py "
    "contextlib.py contextvars.py copy.py copyreg.py csv.py ctypes dataclasses.py datetime.py decimal.py difflib.py "
    "dis.py email encodings enum.py fnmatch.py fractions.py functools.py genericpath.py gettext.py glob.py gzip.py "
    "hashlib.py heapq.py hmac.py html http importlib inspect.py io.py json linecache.py locale.py logging lzma.py "
    "multiprocessing ntpath.py numbers.py opcode.py operator.py os.py pathlib pathlib.py pickle.py pkgutil.py "
    "platform.py posixpath.py pprint.py queue.py random.py re re.py reprlib.py runpy.py secrets.py selectors.py "
    "shlex.py shutil.py signal.py socket.py socketserver.py sqlite3 sre_compile.py sre_parse.py ssl.py stat.py "
    "statistics.py string string.py struct.py subprocess.py sysconfig sysconfig.py tarfile.py tempfile.py textwrap.py "
    "threading.py timeit.py tokenize.py traceback.py types.py typing.py typing_extensions.py unittest urllib uuid.py "
    "warnings.py weakref.py xml zipfile zipfile.py ";
constexpr std::string_view kKnownPackages =
    " IPython PIL absl accelerate aiter albumentations anyio apex bitsandbytes boto3 botocore click cloudpickle "
    "colossalai comet_ml composer cupy cv2 datasets debugpy deep_ep deep_gemm deepspeed dgl diffusers dill einops "
    "equinox fairscale fairseq fbgemm_gpu filelock fire flash_attn flashinfer flax fsspec google grpc h5py haiku "
    "huggingface_hub hydra ignite ipykernel jinja2 jupyter_client keras kornia librosa liger_kernel lightning "
    "lightning_fabric lightning_utilities matplotlib megatron mindspeed mlflow mmcv mmengine monai msgspec nemo "
    "networkx nltk numba numpy nvidia nvtx omegaconf onnx onnxruntime optax optree packaging pandas peft pluggy "
    "polars psutil pyarrow pydantic pytorch_lightning _pytest ray regex requests rich safetensors scipy "
    "sentence_transformers sentencepiece sgl_kernel sglang skimage sklearn spacy sympy tensorboard tensorboardX "
    "tensordict tensorrt_llm tiktoken timm tokenizers torch_geometric torchao torchaudio torchdata torchmetrics "
    "torchrec torchtext torchtitan torchtune torchvision tornado tqdm traitlets transformer_engine transformers "
    "triton_kernels trl typer ultralytics urllib3 uvloop vllm wandb webdataset wrapt xformers yaml zmq ";
// Where compilers keep the code that they generate, and where Python and PyTorch live.
constexpr std::string_view kFrameworkFolders[] = {"torchinductor_", "torch_compile_cache", "/lib/python3",
                                                  "/lib64/python3", "/lib/python2",        "/torch/"};

bool lists(std::string_view names, std::string_view name) { return contains(names, fmt::format(" {} ", name)); }
std::string_view first_name(std::string_view path) { return path.substr(0, path.find('/')); }

// File "train.py", line 32, in step
std::optional<PythonFrame> parse_traceback_line(std::string_view text) {
  constexpr std::string_view kFile = "File \"", kLine = "\", line ", kFunction = ", in ";
  const size_t line = text.find(kLine, kFile.size()), function = line == text.npos ? line : text.find(kFunction, line);
  if (function == text.npos) return std::nullopt;
  const std::optional<int64_t> number = parse_integer(text.substr(line + kLine.size(), function - line - kLine.size()));
  if (!number) return std::nullopt;
  return PythonFrame{text.substr(kFile.size(), line - kFile.size()), *number, text.substr(function + kFunction.size())};
}

CodeOrigin origin_of_file(std::string path) {
  std::ranges::replace(path, '\\', '/');
  // A notebook's cell is "<ipython-input-3-...>"; every other name in brackets is generated code.
  if (path.starts_with('<'))
    return path.starts_with("<ipython-") || path == "<stdin>" ? CodeOrigin::kUser : CodeOrigin::kFramework;
  if (path.starts_with("./")) return CodeOrigin::kUser;
  for (const std::string_view folder : {"site-packages/", "dist-packages/"}) {
    if (const size_t at = path.rfind(folder); at != path.npos) {
      const std::string_view package = first_name(std::string_view(path).substr(at + folder.size()));
      return lists(kFrameworkPackages, package) || lists(kStandardLibrary, package) ? CodeOrigin::kFramework
                                                                                    : CodeOrigin::kPackage;
    }
  }
  if (lists(kFrameworkPackages, first_name(path)) || lists(kStandardLibrary, first_name(path)) ||
      std::ranges::any_of(kFrameworkFolders, [&](std::string_view folder) { return contains(path, folder); }))
    return CodeOrigin::kFramework;
  return lists(kKnownPackages, first_name(path)) || path.ends_with("/bin/torchrun") ? CodeOrigin::kPackage
                                                                                    : CodeOrigin::kUser;
}

}  // namespace

std::string PythonFrame::text() const { return fmt::format("{}({}): {}", file, line, function); }

std::optional<PythonFrame> parse_frame(std::string_view text) {
  if (text.starts_with("File \"")) return parse_traceback_line(text);
  const size_t close = text.rfind("): "), open = close == text.npos ? close : text.rfind('(', close);
  if (open == text.npos || open == 0) return std::nullopt;
  const std::optional<int64_t> line = parse_integer(text.substr(open + 1, close - open - 1));
  if (!line) return std::nullopt;
  std::string_view file = text.substr(0, open);
  if (file.starts_with("./")) file.remove_prefix(2);
  return PythonFrame{file, *line, text.substr(close + 3)};
}

CodeOrigin origin_of_frame(std::string_view text) {
  const std::optional<PythonFrame> frame = parse_frame(text);
  if (!frame || lists(" <listcomp> <dictcomp> <setcomp> <genexpr> ", frame->function)) return CodeOrigin::kFramework;
  return origin_of_file(std::string(text.starts_with("./") ? text : frame->file));
}

}  // namespace opscope
