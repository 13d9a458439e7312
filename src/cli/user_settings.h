#pragma once

namespace opscope {

// Puts the user's configuration in force: the file that OPSCOPE_CONFIG names, or else opscope/config.yaml in the
// user's configuration folder, if that is there. Throws FileError.
void load_user_settings();

}  // namespace opscope
